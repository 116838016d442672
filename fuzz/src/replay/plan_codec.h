// A plan's workload and noise, to and from the fields of a replay file.

#ifndef DETSIM_REPLAY_PLAN_CODEC_H_
#define DETSIM_REPLAY_PLAN_CODEC_H_

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/replay.pb.h"

namespace detsim::runner {

// Both leave the deviations alone.
void EncodeStart(const internal::Plan& plan, proto::ReplayFile& file);
absl::Status DecodeStart(const proto::ReplayFile& file, internal::Plan& plan);

}  // namespace detsim::runner

#endif  // DETSIM_REPLAY_PLAN_CODEC_H_
