#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/record/explanation.h"
#include "detsim/internal/record/replay.h"
#include "detsim/reports/text.h"
#include "detsim/status_macros.h"

namespace detsim::runner {
namespace {

class ExplainCommand : public Command {
 public:
  Usage Declare() override {
    return {
        .name = "explain",
        .summary = "Set a recorded failure beside its passing twins, to show what led to it",
        .flags = {{"FILE", "", "The replay file", &path_, /*required=*/true},
                  {"--out", "DIR", "Where a failing nearby schedule goes (default: out)", &out_},
                  JsonFlag(json_),
                  limits_.HangFlag(),
                  limits_.MemoryFlag()},
        .examples = {"explain out/NAME.replay"}};
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& host, Console& console) override {
    console.ExpectExplanation();
    ReplayOptions options;
    DETSIM_ASSIGN_OR_RETURN(options.limits, limits_.Parse(host));
    if (out_) options.out = *out_;
    DETSIM_ASSIGN_OR_RETURN(const std::vector<Replay> replays, host.OpenReplays({*path_}));
    proto::Sweep sweep = RunReplay(replays.front(), options);
    if (reports::Conclude(sweep) == reports::Conclusion::kFailed) {
      NoteError(Explain(replays.front(), options.limits, *sweep.mutable_findings(0)), sweep);
    }
    console.text() << reports::SweepText(sweep, console.style());
    if (reports::Conclude(sweep) == reports::Conclusion::kPassed) {
      console.text() << "There is no failure to explain.\n";
    }
    proto::Results results = NewResults();
    *results.add_sweeps() = sweep;
    MarkEnded(results);
    return console.Conclude(results);
  }

 private:
  static absl::Status Explain(Replay replay, const Limits& limits, proto::Finding& finding) {
    if (finding.replay_file().empty()) return absl::OkStatus();
    if (finding.replay_file() != replay.path) {  // It is a nearby schedule that fails.
      DETSIM_ASSIGN_OR_RETURN(const ReplayFile file, ReplayFile::Read(finding.replay_file()));
      DETSIM_ASSIGN_OR_RETURN(replay, file.Bind(replay.subject));
    }
    ExplainFinding(replay, limits, finding);
    return absl::OkStatus();
  }

  Argument path_;
  Argument out_;
  bool json_ = false;
  LimitFlags limits_;
};

}  // namespace

std::unique_ptr<Command> MakeExplainCommand() { return std::make_unique<ExplainCommand>(); }

}  // namespace detsim::runner
