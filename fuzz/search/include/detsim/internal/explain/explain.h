// Explains a failure. For each deviation, or else each operation, it runs the twin that lacks it
// and compares the two. Then it finds when the failure became inevitable, by running on from
// several moments under fresh decisions, as Antithesis's causality analysis does.
//
// It is a pure function of its arguments and of what `run` answers, and its cost is bounded in
// steps, so it gives the same result on every machine.

#ifndef DETSIM_INTERNAL_EXPLAIN_EXPLAIN_H_
#define DETSIM_INTERNAL_EXPLAIN_EXPLAIN_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/branch.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/explanation.pb.h"
#include "detsim/internal/result.pb.h"

namespace detsim::internal {

struct RunRequest {
  const Plan& plan;
  std::optional<Branch> branch = {};
  // Optional. If the run fails, it must hear a FAILURE.
  std::function<void(const proto::Event&)> on_event = {};
};

struct ExplainOptions {
  // Runs ExecutePlan or ExecuteBranch, isolated as the caller sees fit. INVALID_ARGUMENT means that
  // the scenario has refused the plan. Any other error ends the explaining.
  std::function<absl::StatusOr<proto::RunOutcome>(const RunRequest&)> run;
  std::function<std::string(const Operation&)> describe;

  // What a run that ended so counts for in steps, beyond those that it took. Optional.
  std::function<std::uint64_t(const proto::RunOutcome&)> surcharge = {};

  std::size_t max_causes = 20;
  std::size_t max_events = 200'000;  // Of each run that is compared.
  // For the twins, and as many for the chances. There is always at least one twin.
  std::uint64_t max_steps = 1'000'000;
};

// `plan` must be valid, and hold only deviations that take effect, as a recording's does. If it
// passes, the explanation is empty.
absl::StatusOr<proto::Explanation> Explain(const Subject& subject, const Plan& plan,
                                           const ExplainOptions& options);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_EXPLAIN_EXPLAIN_H_
