#include <filesystem>

#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/reports/text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "replay/finding.h"
#include "replay/page.h"
#include "replay/reduce.h"
#include "replay/replay.h"
#include "sweep/results_file.h"

namespace detsim::runner {
namespace {

std::string UnusedOriginalPath(const std::string& path) {
  std::string candidate = TaggedReplayPath(path, "original");
  for (int number = 2; std::filesystem::exists(candidate); ++number) {
    candidate = TaggedReplayPath(path, Concat("original-", number));
  }
  return candidate;
}

class ShrinkCommand : public Command {
 public:
  Usage Declare() override {
    return {.name = "shrink",
            .summary = "Reduce the failure in a replay file, keeping the original beside it",
            .flags = {{"FILE", "", "The replay file", &path_, /*required=*/true},
                      JsonFlag(json_),
                      limits_.HangFlag(),
                      limits_.MemoryFlag()},
            .examples = {"shrink out/NAME.replay"}};
  }

  absl::StatusOr<reports::Conclusion> Run(Console& console) override {
    DETSIM_ASSIGN_OR_RETURN(const Limits limits, limits_.Parse());
    DETSIM_ASSIGN_OR_RETURN(const Replay replay, ReadReplay(*path_));
    proto::Results results = NewResults();
    proto::Sweep& sweep = *results.add_sweeps() =
        RunReplay(replay, {.limits = limits, .nearby = 0});
    if (sweep.findings().empty()) {
      console.text() << reports::SweepText(sweep, console.style());
      if (!sweep.has_divergence() && sweep.errors().empty()) {
        console.text() << "There is no failure to shrink.\n";
      }
    } else {
      proto::Finding& finding = *sweep.mutable_findings(0);
      const ReduceOptions options = {
          .limits = limits,
          .path = replay.path,
          .original_path = UnusedOriginalPath(replay.path),
          .on_progress = std::bind_front(&Console::ShowShrinking, &console)};
      NoteError(ReduceReplay(replay, options, finding), sweep);
      if (std::filesystem::exists(PagePathOf(replay.path))) {
        WriteFindingPages(*replay.subject.scenario, limits, console.style(), sweep);
      }
      console.text() << reports::FindingText(sweep, finding, console.style())
                     << (finding.original_file().empty()
                             ? "The file is unchanged.\n"
                             : Concat("The original is now ",
                                      reports::OneLine(finding.original_file()), "\n"));
    }
    MarkEnded(results);
    return console.Conclude(results);
  }

 private:
  Argument path_;
  bool json_ = false;
  LimitFlags limits_;
};

}  // namespace

std::unique_ptr<Command> MakeShrinkCommand() { return std::make_unique<ShrinkCommand>(); }

}  // namespace detsim::runner
