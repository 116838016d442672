#include <filesystem>

#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/record/explanation.h"
#include "detsim/internal/record/page.h"
#include "detsim/internal/record/replay.h"
#include "detsim/internal/sweep/merge.h"
#include "detsim/reports/html.h"
#include "detsim/reports/perfetto.h"
#include "detsim/reports/text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

bool NameOneFile(const std::string& a, const std::string& b) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path first = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && first == fs::weakly_canonical(fs::absolute(b, error), error);
}

class ReportCommand : public Command {
 public:
  Usage Declare() override {
    return {.name = "report",
            .summary = "Make a web page of a failure or a sweep, or a trace for Perfetto",
            .flags = {{"FILE", "", "A replay file, or the folder of a sweep's results", &path_,
                       /*required=*/true},
                      {"--html", "FILE",
                       "Where the page goes (default: beside the file, or DIR/index.html)", &html_},
                      {"--perfetto", "FILE", "Write the run as trace-event JSON", &perfetto_},
                      limits_.HangFlag(),
                      limits_.MemoryFlag()},
            .examples = {"report out/NAME.replay", "report out/NAME.replay --perfetto trace.json",
                         "report out --html sweep.html"}};
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& host, Console& console) override {
    DETSIM_RETURN_IF_ERROR(CheckOutput("--html", html_));
    DETSIM_RETURN_IF_ERROR(CheckOutput("--perfetto", perfetto_));
    if (html_ && perfetto_ && NameOneFile(*html_, *perfetto_)) {
      return absl::InvalidArgumentError("--html and --perfetto name the same file");
    }
    return IsFolder(*path_) ? ReportFolder(console) : ReportRun(host, console);
  }

 private:
  absl::Status CheckOutput(std::string_view flag, const Argument& output) const {
    if (!output) return absl::OkStatus();
    if (NameOneFile(*output, *path_) || output->ends_with(kReplayExtension)) {
      return absl::InvalidArgumentError(
          Concat(flag, " names the file to write, which cannot be ", *output));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<reports::Conclusion> ReportFolder(Console& console) const {
    if (perfetto_) {
      return absl::InvalidArgumentError(
          Concat("--perfetto shows one run, so it takes a replay file, not the folder ", *path_));
    }
    DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> files, FindResultsFiles(*path_));
    DETSIM_ASSIGN_OR_RETURN(const proto::Results results, files.size() == 1
                                                              ? ReadResults(files.front())
                                                              : MergeFolders({*path_}));
    const std::string page = html_.value_or(JoinPath(*path_, "index.html"));
    DETSIM_RETURN_IF_ERROR(
        WriteFileAtomically(page, reports::ResultsPage(results, console.style(), page)));
    console.text() << "Report:  " << reports::OneLine(page) << "\n";
    return reports::Conclusion::kPassed;
  }

  absl::StatusOr<reports::Conclusion> ReportRun(const Host& host, Console& console) const {
    DETSIM_ASSIGN_OR_RETURN(const std::vector<Replay> replays, host.OpenReplays({*path_}));
    DETSIM_ASSIGN_OR_RETURN(const Limits limits, limits_.Parse(host));
    const bool wants_page = html_ || !perfetto_;
    reports::Excerpt for_page = NewPageExcerpt(replays.front().subject);
    reports::Excerpt for_perfetto(reports::kLargestPerfettoTrace);
    const auto keep = [&](const proto::Event& event) {
      if (wants_page) for_page.Add(event);
      if (perfetto_) for_perfetto.Add(event);
    };
    proto::Sweep replayed =
        RunReplay(replays.front(), {.limits = limits, .on_event = keep, .nearby = 0});
    if (wants_page && reports::Conclude(replayed) == reports::Conclusion::kFailed) {
      ExplainFinding(replays.front(), limits, *replayed.mutable_findings(0));
    }
    if (Interrupted()) return reports::Conclusion::kInterrupted;
    if (!replayed.errors().empty()) return absl::UnknownError(replayed.errors(0));

    if (wants_page) {
      const std::string page = html_.value_or(PagePathOf(*path_));
      DETSIM_RETURN_IF_ERROR(WriteRunPage(page, replayed, for_page, console.style()));
      Announce("Report:  ", page, for_page, console);
    }
    if (perfetto_) {
      DETSIM_RETURN_IF_ERROR(WriteFileAtomically(*perfetto_, reports::PerfettoJson(for_perfetto)));
      Announce("Trace:   ", *perfetto_, for_perfetto, console);
    }
    if (replayed.has_divergence()) {
      console.text() << reports::DivergenceText(replayed, console.style());
      return reports::Conclusion::kNoVerdict;
    }
    if (replayed.findings().empty()) console.Note("The run no longer fails.");
    return reports::Conclusion::kPassed;
  }

  static void Announce(std::string_view title, const std::string& path,
                       const reports::Excerpt& excerpt, Console& console) {
    console.text() << title << reports::OneLine(path);
    if (excerpt.left_out() != 0) {
      console.text() << "   (" << reports::WithCommas(excerpt.size()) << " of "
                     << reports::Counted(excerpt.size() + excerpt.left_out(), "event") << ")";
    }
    console.text() << "\n";
  }

  Argument path_;
  Argument html_;
  Argument perfetto_;
  LimitFlags limits_;
};

}  // namespace

std::unique_ptr<Command> MakeReportCommand() { return std::make_unique<ReportCommand>(); }

}  // namespace detsim::runner
