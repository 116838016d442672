#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/process/run_result.h"
#include "detsim/internal/record/replay.h"
#include "detsim/reports/text.h"
#include "detsim/reports/trace_text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

class ReplayCommand : public Command {
 public:
  Usage Declare() override {
    return {
        .name = "replay",
        .summary = "Run recorded failures again, or check a fix against them",
        .flags = {{"FILE", "", "Replay files, or folders of them", &paths_, /*required=*/true},
                  {"--trace", "", "Print what happens", &trace_},
                  {"--node", "PATTERN", "Trace only these nodes; may be repeated", &nodes_},
                  {"--from", "TIME", "Trace from this simulated time on", &from_},
                  {"--until", "TIME", "Trace up to this simulated time", &until_},
                  {"--variant", "V", "Run on this variant instead of the file's", &variant_},
                  {"--break-at", "STEP", "Under a debugger, stop in the task at this step",
                   &break_at_},
                  {"--out", "DIR", "Where a failing nearby schedule goes (default: out)", &out_},
                  JobsFlag(jobs_),
                  JsonFlag(json_),
                  limits_.HangFlag(),
                  limits_.MemoryFlag()},
        .examples = {"replay out/NAME.replay --trace",
                     "replay out/NAME.replay --trace --node 'server-*' --from 9s --until 11s",
                     "replay corpus --variant fixed"}};
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& host, Console& console) override {
    DETSIM_ASSIGN_OR_RETURN(const std::vector<Replay> replays, ReadAll(host));
    if (break_at_) return BreakAt(replays, console);
    DETSIM_ASSIGN_OR_RETURN(const reports::TraceFilter filter, ParseFilter());
    ReplayOptions options;
    DETSIM_ASSIGN_OR_RETURN(options.limits, limits_.Parse(host));
    DETSIM_ASSIGN_OR_RETURN(options.jobs, ParseJobs(jobs_));
    if (out_) options.out = *out_;
    options.on_passing_output = [&](const std::string& output) {
      for (const std::string& line : reports::Lines(output)) console.Note(line);
    };
    const bool traced = trace_ || !nodes_.empty() || from_ || until_;

    proto::Results results = NewResults();
    for (const Replay& replay : replays) {
      if (Interrupted()) break;
      if (results.sweeps_size() != 0) console.text() << "\n";
      const proto::Sweep& sweep = *results.add_sweeps() =
          traced ? RunTraced(replay, options, filter, console) : RunReplay(replay, options);
      console.text() << reports::SweepText(sweep, console.style()) << std::flush;
    }
    MarkEnded(results);
    return console.Conclude(results);
  }

 private:
  // Every file is checked before any runs.
  absl::StatusOr<std::vector<Replay>> ReadAll(const Host& host) const {
    std::vector<std::string> all;
    for (const std::string& path : paths_) {
      DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> files, ReplayFilesIn(path));
      all.insert(all.end(), files.begin(), files.end());
    }
    return host.OpenReplays(all, variant_.value_or(""));
  }

  absl::StatusOr<reports::TraceFilter> ParseFilter() const {
    reports::TraceFilter filter = {.nodes = nodes_};
    DETSIM_ASSIGN_OR_RETURN(const Duration from, ParseTime("--from", from_.value_or("0")));
    filter.from_ns = from.count();
    if (until_) {
      DETSIM_ASSIGN_OR_RETURN(const Duration until, ParseTime("--until", *until_, from));
      filter.until_ns = until.count();
    }
    return filter;
  }

  static proto::Sweep RunTraced(const Replay& replay, ReplayOptions options,
                                const reports::TraceFilter& filter, Console& console) {
    reports::TracePrinter printer(console.text(), console.style(), filter);
    std::set<std::string> nodes;
    options.on_event = [&](const proto::Event& event) {
      if (!event.node().empty()) nodes.insert(event.node());
      printer.Add(event);
    };
    proto::Sweep sweep = RunReplay(replay, options);
    printer.Finish();
    // Not an error, since a node that the run would have started later is missing too.
    for (const std::string& pattern : filter.nodes) {
      if (std::ranges::any_of(nodes, std::bind_front(reports::MatchesNode, pattern))) continue;
      console.Warn(Concat("--node ", reports::ShellWord(pattern),
                          " matches none of the run's nodes: ", absl::StrJoin(nodes, ", ")));
    }
    return sweep;
  }

  absl::StatusOr<reports::Conclusion> BreakAt(const std::vector<Replay>& replays,
                                              Console& console) const {
    DETSIM_ASSIGN_OR_RETURN(const std::uint64_t step, ParseNumber("--break-at", *break_at_, 1));
    if (replays.size() != 1 || json_ || trace_) {
      return absl::InvalidArgumentError(
          "--break-at takes one file, and neither --json nor --trace");
    }
    DETSIM_ASSIGN_OR_RETURN(const Verdict verdict,
                            BreakAtStep(replays.front(), step, "--break-at", console.style()));
    console.text() << "The run " << reports::OneLine(DescribeOutcome(OutcomeOf(verdict))) << ".\n";
    return verdict.failure ? reports::Conclusion::kFailed : reports::Conclusion::kPassed;
  }

  std::vector<std::string> paths_;
  bool trace_ = false;
  std::vector<std::string> nodes_;
  Argument from_;
  Argument until_;
  Argument variant_;
  Argument break_at_;
  Argument out_;
  Argument jobs_;
  bool json_ = false;
  LimitFlags limits_;
};

}  // namespace

std::unique_ptr<Command> MakeReplayCommand() { return std::make_unique<ReplayCommand>(); }

}  // namespace detsim::runner
