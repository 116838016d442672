// A forked process in which runs can do their worst.

#ifndef DETSIM_PROCESS_CHILD_H_
#define DETSIM_PROCESS_CHILD_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "process/ending.h"
#include "process/last_words.h"
#include "process/limits.h"
#include "process/shared.h"
#include "process/uplink.h"

namespace detsim::runner {

struct ChildOptions {
  Limits limits;
  // Otherwise only standard error is kept, which makes talkative runs cheaper.
  bool keep_stdout = true;
  // Makes the heap hand out other addresses, in another order, than in any other child.
  bool scramble_heap = false;
};

// The child never outlives this object, or the thread that started it.
class Child {
 public:
  // The child runs `body` and exits. An exception from it becomes a kError frame.
  static absl::StatusOr<std::unique_ptr<Child>> Start(const ChildOptions& options,
                                                      absl::FunctionRef<void(Uplink&)> body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Returns when one of `children` has something to Read, on a signal, or after 100 ms.
  static void Await(std::span<Child* const> children);

  void Tell(std::span<const std::uint64_t> numbers) const;

  // Passes on the frames that Await found. Once ended() is true, all have been passed on.
  void Read(absl::FunctionRef<void(Frame, std::string_view)> on_frame);
  bool ended() const { return status_.has_value(); }

  // For a child that ended in the middle of a run.
  Ending Death() const;

  // The end of what it printed.
  std::string output() const;

 private:
  struct Memory {
    LastWords last_words;
    Outbox outbox;
  };

  explicit Child(const Limits& limits) : limits_(limits) {}

  void ReadOutput();
  bool ReadSocket();
  void Reap();

  Limits limits_;
  Shared<Memory> memory_;
  pid_t pid_ = -1;
  int socket_ = -1;
  int output_pipe_ = -1;
  bool socket_ready_ = false;
  bool output_ready_ = false;
  bool quiet_ = false;  // The last Await ran out of time.
  std::optional<int> status_;
  std::uint64_t received_ = 0;
  std::string unparsed_;
  std::string output_;
};

// Thrown in a child for an error that, unlike any other exception, is not the scenario's fault.
struct ChildError {
  absl::Status status;
};

template <class T>
T ValueOrChildError(absl::StatusOr<T> result) {
  if (!result.ok()) throw ChildError{result.status()};
  return *std::move(result);
}

absl::Status ErrorInFrame(std::string_view payload);

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_CHILD_H_
