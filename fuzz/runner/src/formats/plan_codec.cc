#include "detsim/internal/formats/plan_codec.h"

#include <string>
#include <tuple>

#include "detsim/internal/scenario/unpack.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {

void EncodeStart(const Workload& workload, const internal::Noise& noise, proto::ReplayFile& file) {
  file.mutable_noise()->set_seed(noise.seed);
  file.mutable_noise()->set_latency(noise.latency);
  file.mutable_noise()->set_random(noise.random);
  if (workload.setup != nullptr) std::ignore = file.mutable_setup()->PackFrom(*workload.setup);
  for (const Operation& operation : workload.operations) {
    proto::ReplayFile::Operation& encoded = *file.add_operation();
    encoded.set_id(operation.id);
    std::ignore = encoded.mutable_body()->PackFrom(*operation.body);
  }
}

absl::Status DecodeStart(const proto::ReplayFile& file, internal::Plan& plan) {
  plan.noise.seed = file.noise().seed();
  plan.noise.latency = file.noise().latency();
  plan.noise.random = file.noise().random();
  plan.workload = {};
  if (file.has_setup()) {
    DETSIM_ASSIGN_OR_RETURN(plan.workload.setup, internal::UnpackAny(file.setup(), "the setup"));
  }
  for (const proto::ReplayFile::Operation& encoded : file.operation()) {
    const std::string what = Concat("operation ", encoded.id());
    DETSIM_ASSIGN_OR_RETURN(auto body, internal::UnpackAny(encoded.body(), what));
    plan.workload.operations.push_back({encoded.id(), std::move(body)});
  }
  return absl::OkStatus();
}

}  // namespace detsim::runner
