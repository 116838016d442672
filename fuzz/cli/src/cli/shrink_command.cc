#include <filesystem>

#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/record/explanation.h"
#include "detsim/internal/record/page.h"
#include "detsim/internal/record/reduce.h"
#include "detsim/internal/record/replay.h"
#include "detsim/reports/text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

std::string UnusedOriginalPath(const std::string& path) {
  std::string candidate = OriginalPathOf(path);
  for (int number = 2; std::filesystem::exists(candidate); ++number) {
    candidate = WithExtension(path, Concat(".original-", number, kReplayExtension));
  }
  return candidate;
}

class ShrinkCommand : public Command {
 public:
  Usage Declare() override {
    return {.name = "shrink",
            .summary = "Reduce the failure in a replay file, keeping the original beside it",
            .flags = {{"FILE", "", "The replay file", &path_, /*required=*/true},
                      JobsFlag(jobs_),
                      JsonFlag(json_),
                      limits_.HangFlag(),
                      limits_.MemoryFlag()},
            .examples = {"shrink out/NAME.replay"}};
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& host, Console& console) override {
    DETSIM_ASSIGN_OR_RETURN(const Limits limits, limits_.Parse(host));
    DETSIM_ASSIGN_OR_RETURN(const int jobs, ParseJobs(jobs_));
    DETSIM_ASSIGN_OR_RETURN(std::vector<Replay> replays, host.OpenReplays({*path_}));
    Replay& replay = replays.front();
    proto::Sweep sweep = RunReplay(replay, {.limits = limits, .nearby = 0});
    if (sweep.findings().empty() || sweep.has_divergence()) {
      console.text() << reports::SweepText(sweep, console.style());
      if (!sweep.has_divergence() && sweep.errors().empty()) {
        console.text() << "There is no failure to shrink.\n";
      }
    } else {
      proto::Finding& finding = *sweep.mutable_findings(0);
      const ReduceOptions options = {
          .limits = limits,
          .jobs = jobs,
          .restores = !replay.subject.command.empty(),
          .path = replay.path,
          .original_path = UnusedOriginalPath(replay.path),
          .on_progress = std::bind_front(&Console::ShowShrinking, &console)};
      NoteError(ReduceReplay(options, replay, finding), sweep);
      if (finding.shrinking() == proto::Finding::SHRUNK) ExplainFinding(replay, limits, finding);
      if (std::filesystem::exists(PagePathOf(replay.path))) {
        NoteError(WriteFindingPage(replay, limits, console.style(), finding, sweep), sweep);
      }
      console.text() << reports::FindingText(sweep, finding, console.style())
                     << (finding.original_file().empty()
                             ? "The file is unchanged.\n"
                             : Concat("The original is now ",
                                      reports::OneLine(finding.original_file()), "\n"));
    }
    proto::Results results = NewResults();
    *results.add_sweeps() = sweep;
    MarkEnded(results);
    return console.Conclude(results);
  }

 private:
  Argument path_;
  Argument jobs_;
  bool json_ = false;
  LimitFlags limits_;
};

}  // namespace

std::unique_ptr<Command> MakeShrinkCommand() { return std::make_unique<ShrinkCommand>(); }

}  // namespace detsim::runner
