// DynamoDB's exceptions. Each names the request's parameter that is at fault.

#ifndef DETSIM_ONLINE_INDEX_REFUSALS_H_
#define DETSIM_ONLINE_INDEX_REFUSALS_H_

#include <string_view>

#include "absl/status/status.h"
#include "detsim/online_index/api.pb.h"
#include "detsim/text.h"

namespace detsim::online_index {

template <class... Parts>
absl::Status ValidationException(std::string_view parameter, const Parts&... why) {
  return absl::InvalidArgumentError(Concat("ValidationException: ", parameter, ": ", why...));
}

inline absl::Status LimitExceededException(std::string_view parameter, std::string_view why) {
  return absl::ResourceExhaustedError(Concat("LimitExceededException: ", parameter, ": ", why));
}

inline absl::Status ResourceNotFoundException(std::string_view parameter, std::string_view why) {
  return absl::NotFoundError(Concat("ResourceNotFoundException: ", parameter, ": ", why));
}

inline absl::Status ResourceInUseException(std::string_view parameter, std::string_view why) {
  return absl::AlreadyExistsError(Concat("ResourceInUseException: ", parameter, ": ", why));
}

inline absl::Status RequireTable(const Schema& schema) {
  if (schema.version() > 0) return absl::OkStatus();
  return ResourceNotFoundException("TableName", "the table does not exist");
}

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_REFUSALS_H_
