// Whole call stacks of simulated threads, cheap enough to take at every lock.

#ifndef DETSIM_POSIX_CORE_CALL_STACKS_H_
#define DETSIM_POSIX_CORE_CALL_STACKS_H_

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"

namespace detsim::internal::posix {

// The outermost frame of a call stack, which stands for all of it.
struct CallStack {
  static constexpr std::size_t kNoCaller = ~std::size_t{0};

  const CallStack* callee;
  const void* pc;
  std::size_t caller_at = kNoCaller;  // Where on the stack the next return address lies.
};

// The return addresses in the program's own code, innermost first. Null has none.
std::vector<const void*> ProgramFramesOf(const CallStack* stack);

// A line for each of those, after a newline, in the form that NameSourceLines expands.
std::string DescribeStack(const CallStack* stack);

// Unwinding takes microseconds. So each stack is unwound once, into a trie from the innermost frame
// outwards, and from then on recognized by its return addresses.
class CallStacks {
 public:
  // Recursion can make for ever new stacks. After `max_unwinds`, one is cut where it parts from
  // those that are known.
  explicit CallStacks(std::size_t max_unwinds) : unwinds_left_(max_unwinds) {}

  // For a call that returns to `pc`, which must be on the calling stack. `memory` runs from that
  // call's frame to the stack's top, and `call` tells apart frames of different sizes.
  const CallStack* Take(const void* call, const void* pc, std::span<const char> memory);

 private:
  const CallStack* Unwind(const void* call, const void* pc, std::span<const char> memory);

  std::size_t unwinds_left_;
  // By the callee, or for an innermost frame the call, and the return address.
  absl::node_hash_map<std::pair<const void*, const void*>, CallStack> frames_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_CALL_STACKS_H_
