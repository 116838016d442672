#ifndef DETSIM_POSIX_CALLS_EVENT_COUNTER_H_
#define DETSIM_POSIX_CALLS_EVENT_COUNTER_H_

#include <cstdint>

#include "calls/descriptors.h"

namespace detsim::internal::posix {

// An eventfd.
class EventCounter final : public Description {
 public:
  EventCounter(Thread& thread, std::uint64_t count, bool is_semaphore)
      : node_(thread.node),
        object_(NewObject(thread)),
        count_(count),
        is_semaphore_(is_semaphore) {}

  IoResult Read(Thread& thread, std::span<char> buffer) override;
  IoResult Write(Thread& thread, std::string_view bytes) override;
  Polled Poll() override;

  // As the kernel adds to it: at once, and as much as fits.
  void Add(std::uint64_t amount);

 private:
  static constexpr std::uint64_t kMaxCount = UINT64_MAX - 1;

  Machine& node_;
  const ObjectId object_;
  std::uint64_t count_;
  const bool is_semaphore_;
  std::uint64_t reads_ = 0;
  std::uint64_t writes_ = 0;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_EVENT_COUNTER_H_
