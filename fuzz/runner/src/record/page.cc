#include "detsim/internal/record/page.h"

#include <filesystem>

#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/project_root.h"
#include "detsim/internal/record/replay.h"
#include "detsim/internal/symbols.h"
#include "detsim/reports/html.h"
#include "detsim/status_macros.h"

namespace detsim::runner {
namespace {

std::string ReadSourceOrNothing(const std::string& place) {
  const std::string file = internal::PathOfNamedLine(place).value_or(
      internal::AbsoluteInProject(place.substr(0, place.rfind(':'))));
  constexpr std::uintmax_t kLargestSource = 4 << 20;
  std::error_code error;  // Anything but a regular file has no size.
  if (std::filesystem::file_size(file, error) > kLargestSource || error) return "";
  return ReadTextFile(file).value_or("");
}

}  // namespace

reports::Excerpt NewPageExcerpt(const internal::Subject& subject) {
  using Of = reports::Excerpt::Of;
  return reports::Excerpt(reports::kLargestPage,
                          subject.command.empty() ? Of::kCluster : Of::kProgram);
}

absl::Status WriteRunPage(const std::string& path, const proto::Sweep& replayed,
                          const reports::Excerpt& excerpt, const reports::Style& style) {
  return WriteFileAtomically(path, reports::RunPage(replayed, excerpt, style, ReadSourceOrNothing));
}

absl::Status WriteFindingPage(const Replay& replay, const Limits& limits,
                              const reports::Style& style, proto::Finding& finding,
                              proto::Sweep& sweep) {
  reports::Excerpt excerpt = NewPageExcerpt(replay.subject);
  const auto keep = [&](const proto::Event& event) { excerpt.Add(event); };
  proto::Sweep replayed = RunReplay(replay, {.limits = limits, .on_event = keep, .nearby = 0});
  if (Interrupted()) return absl::CancelledError("interrupted");
  if (replayed.has_divergence()) {
    if (!sweep.has_divergence() && !IsSlowToFail(finding.failure())) {
      *sweep.mutable_divergence() = replayed.divergence();
    }
  } else if (!replayed.findings().empty()) {
    *replayed.mutable_findings(0) = finding;  // Only it says how the failure was found and shrunk.
  }
  const std::string path = PagePathOf(replay.path);
  DETSIM_RETURN_IF_ERROR(WriteRunPage(path, replayed, excerpt, style));
  finding.set_report_file(path);
  return absl::OkStatus();
}

}  // namespace detsim::runner
