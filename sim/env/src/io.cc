#include "detsim/internal/io.h"

#include <system_error>

#include "detsim/text.h"

namespace detsim::internal {

absl::Status IoError(IoResult result, std::string_view what) {
  const int error = static_cast<int>(-result);
  const auto status = [&](absl::StatusCode code, std::string_view why = "") {
    return absl::Status(code, Concat("cannot ", what, ": ",
                                     why.empty() ? std::generic_category().message(error) : why));
  };
  switch (error) {
    case EAGAIN:
      return status(absl::StatusCode::kDeadlineExceeded, "the time is up");
    case EBADF:
      return status(absl::StatusCode::kFailedPrecondition, "it is not open for that");
    case EADDRINUSE:
      return status(absl::StatusCode::kAlreadyExists);
    case EIO:
      return status(absl::StatusCode::kDataLoss);
    case EFBIG:
      return status(absl::StatusCode::kResourceExhausted);
    case ENOTCONN:
    case EPIPE:
    case ETIMEDOUT:
      return status(absl::StatusCode::kUnavailable);
    default:
      return status(absl::ErrnoToStatusCode(error));
  }
}

}  // namespace detsim::internal
