// Explains a run that did not repeat.

#ifndef DETSIM_REPLAY_DIVERGENCE_H_
#define DETSIM_REPLAY_DIVERGENCE_H_

#include <string>

#include "detsim/internal/result.pb.h"
#include "process/limits.h"
#include "replay/record.h"

namespace detsim::runner {

// Runs `spec` a few more times, in fresh processes with different heaps and then in a used one,
// to catch the first event at which two runs part. Which of them do is a hint at the cause.
proto::Divergence ExplainDivergence(const RunSpec& spec, const Limits& limits,
                                    const std::string& summary);

}  // namespace detsim::runner

#endif  // DETSIM_REPLAY_DIVERGENCE_H_
