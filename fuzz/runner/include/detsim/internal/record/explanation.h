// Explains the failure in a replay file, with each run in a process of its own.

#ifndef DETSIM_INTERNAL_RECORD_EXPLANATION_H_
#define DETSIM_INTERNAL_RECORD_EXPLANATION_H_

#include "detsim/internal/formats/replay_file.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/result.pb.h"

namespace detsim::runner {

// `finding` must describe the failure that `replay` gives. After an interrupt it has no
// explanation. Any other mishap leaves the failure a failure, and becomes the explanation's note.
void ExplainFinding(const Replay& replay, const Limits& limits, proto::Finding& finding);

// Drops what only a page shows, so that results stay small.
void DropTwinRows(proto::Finding& finding);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_EXPLANATION_H_
