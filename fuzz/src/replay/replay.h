// Runs replay files.

#ifndef DETSIM_REPLAY_REPLAY_H_
#define DETSIM_REPLAY_REPLAY_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "detsim/internal/result.pb.h"
#include "process/limits.h"
#include "replay/replay_file.h"

namespace detsim::runner {

using EventSink = std::function<void(const proto::Event&)>;

struct ReplayOptions {
  Limits limits;
  // Optional. Hears the file's own schedule. If the process dies, a FAILURE still comes last.
  EventSink on_event;
  // Optional. Hears what that schedule printed, if it passed.
  std::function<void(const std::string&)> on_passing_output;
  // How many schedules to try after a pass on another build or variant.
  std::uint64_t nearby = 200;
  int jobs = 1;
  std::string out = "out";  // Where one of them that fails is written.
};

// Runs it in a fresh process, and judges the result as docs/replay-files.md says.
proto::Sweep RunReplay(const Replay& replay, const ReplayOptions& options);

// Whether a breakpoint in this process would be caught.
bool UnderDebugger();

// From a file to its events, and then the result of that one run.
absl::StatusOr<proto::Sweep> TraceReplayFile(const std::string& path, const EventSink& on_event,
                                             const Limits& limits = {});

}  // namespace detsim::runner

#endif  // DETSIM_REPLAY_REPLAY_H_
