#include "decide/gathering.h"

#include <algorithm>

#include "decide/priority.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {
namespace {

// A thread that never meets a conflict must not keep the others waiting for ever.
constexpr int kMaxGathering = 32768;

bool ConflictsWithAny(const Action& action, std::span<const Action* const> ready) {
  return action.object > kExiting && std::ranges::any_of(ready, [&](const Action* other) {
           return other->object == action.object && other != &action &&
                  (other->writes || action.writes);
         });
}

}  // namespace

std::optional<std::size_t> Gathering::Pick(std::span<const Action* const> ready) {
  met_memory_ = met_memory_ || IsMemory(ready[0]->object);
  if (!met_memory_) return std::nullopt;
  if (--resting_ < 0) {
    const std::optional<std::size_t> index = MostFamiliarWithoutConflict(ready);
    if (index && ++streak_ < kMaxGathering) {
      ++times_picked_[KindOf(*ready[*index])];
      return index;
    }
    streak_ = 0;
    resting_ = rng_.LogUniform(4, 256);
  }
  return std::nullopt;
}

std::optional<std::size_t> Gathering::MostFamiliarWithoutConflict(
    std::span<const Action* const> ready) {
  std::optional<std::size_t> best;
  std::uint32_t most = 0;
  for (std::size_t i = 0; i < ready.size(); ++i) {
    const std::uint32_t times = times_picked_[KindOf(*ready[i])];
    if ((best && times <= most) || ConflictsWithAny(*ready[i], ready)) continue;
    best = i;
    most = times;
  }
  return best;
}

}  // namespace detsim::internal
