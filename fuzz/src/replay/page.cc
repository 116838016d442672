#include "replay/page.h"

#include <filesystem>

#include "absl/strings/strip.h"
#include "detsim/reports/html.h"
#include "detsim/status_macros.h"
#include "files/files.h"
#include "process/interrupt.h"
#include "replay/finding.h"
#include "replay/replay.h"

namespace detsim::runner {
namespace {

std::string ReadSourceOrNothing(const std::string& file) {
  constexpr std::uintmax_t kLargestSource = 4 << 20;
  std::error_code error;  // Anything but a regular file has no size.
  if (std::filesystem::file_size(file, error) > kLargestSource || error) return "";
  return ReadTextFile(file).value_or("");
}

absl::Status WriteFindingPage(const Scenario& scenario, const Limits& limits,
                              const reports::Style& style, proto::Finding& finding) {
  DETSIM_ASSIGN_OR_RETURN(const Replay replay,
                          ReadReplay(finding.replay_file(), {.scenario = &scenario}));
  reports::Excerpt excerpt(reports::kLargestPage);
  const auto keep = [&](const proto::Event& event) { excerpt.Add(event); };
  proto::Sweep replayed = RunReplay(replay, {.limits = limits, .on_event = keep, .nearby = 0});
  if (Interrupted()) return absl::CancelledError("interrupted");
  // Only the sweep knows how the failure was found and shrunk.
  if (!replayed.findings().empty()) *replayed.mutable_findings(0) = finding;
  const std::string path = PagePathOf(replay.path);
  DETSIM_RETURN_IF_ERROR(WriteRunPage(path, replayed, excerpt, style));
  finding.set_report_file(path);
  return absl::OkStatus();
}

}  // namespace

std::string PagePathOf(const std::string& replay_path) {
  return std::string(absl::StripSuffix(replay_path, kReplayExtension)) + ".html";
}

absl::Status WriteRunPage(const std::string& path, const proto::Sweep& replayed,
                          const reports::Excerpt& excerpt, const reports::Style& style) {
  return WriteFileAtomically(path, reports::RunPage(replayed, excerpt, style, ReadSourceOrNothing));
}

void WriteFindingPages(const Scenario& scenario, const Limits& limits, const reports::Style& style,
                       proto::Sweep& sweep) {
  for (proto::Finding& finding : *sweep.mutable_findings()) {
    if (finding.replay_file().empty() || Interrupted()) continue;
    NoteError(WriteFindingPage(scenario, limits, style, finding), sweep);
  }
}

}  // namespace detsim::runner
