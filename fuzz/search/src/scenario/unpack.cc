#include "detsim/internal/scenario/unpack.h"

#include <stdexcept>

#include "detsim/text.h"
#include "detsim/workload.h"

namespace detsim::internal {

absl::StatusOr<std::shared_ptr<const google::protobuf::Message>> UnpackAny(
    const google::protobuf::Any& any, const std::string& what) {
  const std::string name = any.type_url().substr(any.type_url().rfind('/') + 1);
  const auto* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(name);
  if (type == nullptr) {
    return absl::InvalidArgumentError(
        name.empty() ? Concat(what, " has no body")
                     : Concat(what, " has the type '", name, "', which this program lacks"));
  }
  std::shared_ptr<google::protobuf::Message> message(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  if (!message->ParseFromString(any.value())) {
    return absl::InvalidArgumentError(
        Concat(what, " is not a valid ", name, "; text that is not UTF-8 needs a `bytes` field"));
  }
  return message;
}

void ThrowWrongType(const char* what, const google::protobuf::Message* message,
                    const google::protobuf::Message& wanted) {
  throw std::logic_error(
      Concat(what, " is read as a ", wanted.GetTypeName(), ", but ",
             message != nullptr ? Concat("is a ", message->GetTypeName()) : "there is none"));
}

}  // namespace detsim::internal
