// A plan's workload and noise, to and from the fields of a replay file.

#ifndef DETSIM_INTERNAL_FORMATS_PLAN_CODEC_H_
#define DETSIM_INTERNAL_FORMATS_PLAN_CODEC_H_

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/replay.pb.h"

namespace detsim::runner {

void EncodeStart(const Workload& workload, const internal::Noise& noise, proto::ReplayFile& file);

// Leaves the deviations alone.
absl::Status DecodeStart(const proto::ReplayFile& file, internal::Plan& plan);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_PLAN_CODEC_H_
