// Fills in the results from recordings.

#ifndef DETSIM_INTERNAL_RECORD_FINDING_H_
#define DETSIM_INTERNAL_RECORD_FINDING_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "detsim/internal/record/record.h"
#include "detsim/internal/result.pb.h"

namespace detsim::runner {

// How many operations or deviations the results list. The replay file has them all.
inline constexpr int kMaxListed = 20;

// "#3  put x"
std::string DescribeOperation(const Scenario& scenario, const Operation& operation);

// Makes `finding` say how this run failed.
void DescribeFailure(const RunResult& run, proto::Finding& finding);
// That, and what led to it, in the system's own words.
void DescribeRun(const internal::Subject& subject, const Recording& recording,
                 proto::Finding& finding);

// The run that the finding describes.
proto::RunOutcome OutcomeOfFinding(const proto::Finding& finding);

Replay ReplayOf(const internal::Subject& subject, Recording recording, std::string path = "");

// Describes the run, and adds its file under the name `path` or one like it. If it cannot have a
// file, there is no Replay, and the finding's note says why.
absl::StatusOr<std::optional<Replay>> SaveRun(const std::string& path,
                                              const internal::Subject& subject, Recording recording,
                                              proto::Finding& finding);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_FINDING_H_
