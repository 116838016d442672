// Liveness, as both the simulator and a final client wait for it.

#ifndef DETSIM_SCENARIOS_GOALS_H_
#define DETSIM_SCENARIOS_GOALS_H_

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/sim.h"
#include "detsim/text.h"

namespace detsim {

inline constexpr char kRequestsServed[] = "requests-served";

// What must come to hold once faults and requests have stopped.
struct Goals {
  struct Goal {
    const char* invariant;
    std::function<absl::Status()> check;
  };

  Duration within;
  std::vector<Goal> all;  // Where several are missed, the first is reported.
};

// Repeats `attempt` until it succeeds or `limit` has passed, and returns its last result.
inline absl::Status RetryFor(Env& env, Duration limit, absl::FunctionRef<absl::Status()> attempt) {
  constexpr Duration kMaxPause = std::chrono::seconds(20);
  const Instant deadline = env.Now() + limit;
  for (Duration pause = std::chrono::milliseconds(100);; pause = std::min(2 * pause, kMaxPause)) {
    absl::Status status = attempt();
    if (status.ok() || env.Now() >= deadline) return status;
    env.Sleep(std::min(pause, deadline - env.Now()), "try again").IgnoreError();
  }
}

// For a final client. Blocks until all the goals hold at once, or fails the run.
inline void AwaitGoals(Sim& sim, Env& env, const Goals& goals) {
  const char* missed = nullptr;
  const absl::Status status = RetryFor(env, goals.within, [&] {
    for (const Goals::Goal& goal : goals.all) {
      missed = goal.invariant;
      if (absl::Status reached = goal.check(); !reached.ok()) return reached;
    }
    return absl::OkStatus();
  });
  if (status.ok()) return;
  sim.Fail(missed, Concat(goals.within, " after the last fault and request, ", status.message()));
}

// The goals must also hold after the final clients' own requests.
inline void RequireGoals(Sim& sim, const Goals& goals) {
  for (const Goals::Goal& goal : goals.all)
    sim.Eventually(goal.invariant, goals.within, goal.check);
}

// For a final client: with no fault left, `request` must get a definite answer within `limit`.
inline void RequireServed(Sim& sim, Env& env, Duration limit, std::string_view what,
                          absl::FunctionRef<absl::Status()> request) {
  const absl::Status status = RetryFor(env, limit, request);
  if (!status.ok())
    sim.Fail(kRequestsServed, Concat("with no fault left, ", what, " fails: ", status));
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_GOALS_H_
