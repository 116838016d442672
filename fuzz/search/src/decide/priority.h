#ifndef DETSIM_DECIDE_PRIORITY_H_
#define DETSIM_DECIDE_PRIORITY_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "detsim/internal/decider.h"

namespace detsim::internal {

// The index of the first action with the highest `priority_of`.
template <class Priority>
std::size_t HighestPriority(std::span<const Action* const> ready, Priority priority_of) {
  std::size_t best = 0;
  std::uint64_t highest = priority_of(*ready[0]);
  for (std::size_t i = 1; i < ready.size(); ++i) {
    const std::uint64_t priority = priority_of(*ready[i]);
    if (priority <= highest) continue;
    best = i;
    highest = priority;
  }
  return best;
}

// Like tasks at one place have the same kind.
inline std::uint64_t KindOf(const Action& action) { return Mix(action.role, action.site); }

// Each kind of action is equally likely, however many tasks stand at it.
inline std::size_t PickByKind(std::span<const Action* const> ready, std::uint64_t draw) {
  // The high bits order the kinds, and the low bits the tasks of one kind.
  return HighestPriority(ready, [draw](const Action& action) {
    return Scramble(draw ^ KindOf(action)) << 32 | Scramble(draw ^ action.task) >> 32;
  });
}

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_PRIORITY_H_
