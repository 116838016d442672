#ifndef DETSIM_SUPPORT_H_
#define DETSIM_SUPPORT_H_

#include <gmock/gmock.h>
#include <google/protobuf/wrappers.pb.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "detsim/internal/decide/seeded.h"
#include "detsim/internal/decide/strategy.h"
#include "detsim/internal/shrink/shrinker.h"

namespace detsim::internal {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using google::protobuf::Int64Value;

inline constexpr std::uint16_t kPort = 7;

inline Int64Value NumberOf(std::int64_t value) {
  Int64Value number;
  number.set_value(value);
  return number;
}

inline std::vector<std::string> SeededStrategyNames() {
  std::vector<std::string> names;
  for (const SeededStrategy& strategy : kSeededStrategies) names.emplace_back(strategy.name);
  return names;
}

// A seed's run, with the plan that replays it.
struct RecordedRun {
  RecordedRun(const Subject& subject, std::uint64_t seed, std::string_view strategy = {},
              bool with_events = false)
      : plan(StartingPlan(subject, seed)) {
    DeviationList recording;
    recording.wants_events = with_events;
    verdict = ExecuteSeed(subject, seed, strategy, {.recorder = &recording});
    plan.deviations = std::move(recording.deviations);
  }

  Plan plan;
  Verdict verdict;
};

inline std::optional<std::uint64_t> FirstFailingSeed(const Subject& subject, std::uint64_t last,
                                                     std::string_view strategy = {}) {
  for (std::uint64_t seed = 1; seed <= last; ++seed) {
    if (ExecuteSeed(subject, seed, strategy).failure) return seed;
  }
  return std::nullopt;
}

}  // namespace detsim::internal

#endif  // DETSIM_SUPPORT_H_
