#ifndef DETSIM_ONLINE_INDEX_RETRY_H_
#define DETSIM_ONLINE_INDEX_RETRY_H_

#include <algorithm>
#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/status_macros.h"

namespace detsim::online_index {

// Repeats `attempt` until it succeeds, backing off from 1 s to 60 s. Fails only if interrupted.
inline absl::Status Persist(Env& env, absl::FunctionRef<absl::Status()> attempt,
                            Location where = Location::current()) {
  constexpr Duration kMaxPause = std::chrono::seconds(60);
  for (Duration pause = std::chrono::seconds(1);; pause = std::min(2 * pause, kMaxPause)) {
    absl::Status status = attempt();
    if (status.ok()) return status;
    env.Log({Severity::kWarning, where}, "retrying in ", pause, " after ", status);
    DETSIM_RETURN_IF_ERROR(env.Sleep(pause, "back off", where));
  }
}

// For work whose failure costs only time or space.
inline void LogFailure(Env& env, const absl::Status& status, Location where = Location::current()) {
  if (!status.ok()) env.Log({Severity::kWarning, where}, "carrying on after ", status);
}

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_RETRY_H_
