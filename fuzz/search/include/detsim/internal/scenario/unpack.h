#ifndef DETSIM_INTERNAL_SCENARIO_UNPACK_H_
#define DETSIM_INTERNAL_SCENARIO_UNPACK_H_

#include <google/protobuf/any.pb.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace detsim::internal {

// A stored setup or operation, as its generated type. An error begins with `what`.
absl::StatusOr<std::shared_ptr<const google::protobuf::Message>> UnpackAny(
    const google::protobuf::Any& any, const std::string& what);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_SCENARIO_UNPACK_H_
