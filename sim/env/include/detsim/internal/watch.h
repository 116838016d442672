// What Select asks of a back end.

#ifndef DETSIM_INTERNAL_WATCH_H_
#define DETSIM_INTERNAL_WATCH_H_

#include <atomic>
#include <cstdint>

#include "detsim/internal/descriptor.h"

namespace detsim::internal {

// Whether a channel can be received from, for tasks that do not hold its lock.
struct ReadyFlag {
  std::atomic<bool> ready = false;
  std::atomic<std::uint32_t> watchers = 0;
};

// Either a flag, or a socket, stream or listener.
struct Watched {
  ReadyFlag* flag = nullptr;
  const Descriptor* descriptor = nullptr;
  bool writes = false;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_WATCH_H_
