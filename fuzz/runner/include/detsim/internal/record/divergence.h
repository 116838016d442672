// Explains a run that did not repeat.

#ifndef DETSIM_INTERNAL_RECORD_DIVERGENCE_H_
#define DETSIM_INTERNAL_RECORD_DIVERGENCE_H_

#include <optional>
#include <string>
#include <vector>

#include "detsim/internal/process/limits.h"
#include "detsim/internal/record/record.h"
#include "detsim/internal/result.pb.h"

namespace detsim::runner {

struct TracedRun {
  proto::RunOutcome outcome;
  std::vector<std::string> events;  // Serialized.
};

// Logs are left out: they may hold addresses and real times without harm. Empty after an error.
std::optional<TracedRun> TraceRun(const RunSpec& spec, RecordOptions options);

std::string DescribeMismatch(const proto::RunOutcome& first, const proto::RunOutcome& again);

// Runs `spec` a few more times, in fresh processes with different heaps and then in a used one,
// to catch the first event at which two runs part. Which of them do is a hint at the cause.
// `restarted` is the run in a newly executed process, if that is the one that differed.
proto::Divergence ExplainDivergence(const RunSpec& spec, const Limits& limits,
                                    const std::string& summary,
                                    const std::optional<TracedRun>& restarted = std::nullopt);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_DIVERGENCE_H_
