#include "replay/plan_codec.h"

#include <memory>
#include <set>
#include <string>

#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

using google::protobuf::Message;

absl::StatusOr<std::shared_ptr<const Message>> UnpackAny(const google::protobuf::Any& any,
                                                         const std::string& what) {
  const std::string name = any.type_url().substr(any.type_url().rfind('/') + 1);
  const auto* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(name);
  if (type == nullptr) {
    return absl::InvalidArgumentError(
        name.empty() ? Concat(what, " has no body")
                     : Concat(what, " has the type '", name, "', which this program lacks"));
  }
  std::shared_ptr<Message> message(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  const google::protobuf::LogSilencer quiet;
  if (!message->ParseFromString(any.value())) {
    return absl::InvalidArgumentError(
        Concat(what, " is not a valid ", name, "; text that is not UTF-8 needs a `bytes` field"));
  }
  return message;
}

}  // namespace

void EncodeStart(const internal::Plan& plan, proto::ReplayFile& file) {
  file.mutable_noise()->set_seed(plan.noise.seed);
  file.mutable_noise()->set_latency(plan.noise.latency);
  file.mutable_noise()->set_random(plan.noise.random);
  if (plan.workload.setup != nullptr) file.mutable_setup()->PackFrom(*plan.workload.setup);
  for (const Operation& operation : plan.workload.operations) {
    proto::ReplayFile::Operation& encoded = *file.add_operation();
    encoded.set_id(operation.id);
    encoded.mutable_body()->PackFrom(*operation.body);
  }
}

absl::Status DecodeStart(const proto::ReplayFile& file, internal::Plan& plan) {
  plan.noise.seed = file.noise().seed();
  plan.noise.latency = file.noise().latency();
  plan.noise.random = file.noise().random();
  plan.workload = {};
  if (file.has_setup()) {
    DETSIM_ASSIGN_OR_RETURN(plan.workload.setup, UnpackAny(file.setup(), "the setup"));
  }
  std::set<std::uint32_t> ids;
  for (const proto::ReplayFile::Operation& encoded : file.operation()) {
    const std::string what = Concat("operation ", encoded.id());
    if (!ids.insert(encoded.id()).second)
      return absl::InvalidArgumentError(what + " appears twice");
    DETSIM_ASSIGN_OR_RETURN(auto body, UnpackAny(encoded.body(), what));
    plan.workload.operations.push_back({encoded.id(), std::move(body)});
  }
  return absl::OkStatus();
}

}  // namespace detsim::runner
