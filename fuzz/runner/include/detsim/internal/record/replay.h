// Runs replay files.

#ifndef DETSIM_INTERNAL_RECORD_REPLAY_H_
#define DETSIM_INTERNAL_RECORD_REPLAY_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "detsim/internal/formats/replay_file.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/result.pb.h"
#include "detsim/reports/format.h"

namespace detsim::runner {

using EventSink = std::function<void(const proto::Event&)>;

struct ReplayOptions {
  Limits limits;
  // Optional. Hears the file's own schedule. If the process dies, a FAILURE still comes last.
  EventSink on_event;
  // Optional. Hears what that schedule printed, if it passed.
  std::function<void(const std::string&)> on_passing_output;
  // How many schedules to try after a pass on another build or variant. With 0, there is no
  // fresh search either. More are tried if the deviations no longer strike when they did.
  std::uint64_t nearby = 200;
  int jobs = 1;
  std::string out = "out";  // Where one of them that fails is written.
};

// Runs it in a fresh process, and judges the result as docs/reference/replay-files.md says.
proto::Sweep RunReplay(const Replay& replay, const ReplayOptions& options);

// Runs it in this process, with no handlers, so that a debugger sees a crash too. Without one it
// fails, and names `setting` and the command to use.
absl::StatusOr<Verdict> BreakAtStep(const Replay& replay, std::uint64_t step,
                                    std::string_view setting, const reports::Style& style);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_REPLAY_H_
