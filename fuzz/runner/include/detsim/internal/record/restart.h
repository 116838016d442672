// Repeats runs in a newly executed copy of the program. A fork shares all that was fixed when its
// parent started, such as addresses and hash seeds, and a replay on another day will not.

#ifndef DETSIM_INTERNAL_RECORD_RESTART_H_
#define DETSIM_INTERNAL_RECORD_RESTART_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/restart.pb.h"

namespace detsim::runner {

// Replaces this process, and returns only if it cannot.
absl::Status Reexecute(const std::string& path, std::vector<std::string> command);

// `reexecute` is called in a fork, to replace it with a process that calls AnswerRestartRequest.
absl::StatusOr<proto::RestartReply> AskRestartedProgram(const proto::RestartRequest& request,
                                                        absl::FunctionRef<void()> reexecute);

// Empty, unless AskRestartedProgram started this process.
std::optional<proto::RestartRequest> ReadRestartRequest();

// `code` gives the scenario that the request names, and the command.
[[noreturn]] void AnswerRestartRequest(const proto::RestartRequest& request,
                                       internal::Subject code);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_RESTART_H_
