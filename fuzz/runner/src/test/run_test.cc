#include "detsim/internal/test/run_test.h"

#include <algorithm>
#include <csignal>
#include <iostream>
#include <map>
#include <utility>
#include <vector>

#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/process/run_result.h"
#include "detsim/internal/record/replay.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/reports/trace_text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "test/test_settings.h"

namespace detsim::runner {
namespace {

void ReportTest(const proto::Sweep& sweep, const TestOptions& options) {
  std::string text = reports::SweepText(sweep, options.style);
  for (const std::string& error : sweep.errors())
    text += Concat("error: ", reports::OneLine(error), "\n");
  options.report(sweep, text);
}

absl::StatusOr<std::vector<ReplayFile>> ReplayFilesOfTest(const std::string& path,
                                                          const internal::Subject& subject,
                                                          const std::set<std::string>* all_tests) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> files, ReplayFilesIn(path));
  std::vector<ReplayFile> own;
  bool any_known = all_tests == nullptr;
  std::string recorded;
  for (const std::string& file : files) {
    DETSIM_ASSIGN_OR_RETURN(ReplayFile read, ReplayFile::Read(file));
    recorded = read.fields().scenario();
    any_known = any_known || all_tests->contains(recorded);
    if (recorded == subject.scenario->name && read.fields().variant() == subject.variant)
      own.push_back(std::move(read));
  }
  if (any_known) return own;
  // Otherwise every test would be skipped, which looks like a pass.
  return UnknownName("test", recorded, {all_tests->begin(), all_tests->end()}, path);
}

absl::Status ReplayTest(const Replay& replay, const TestSettings& settings,
                        const TestOptions& options) {
  if (settings.break_at != 0) {
    DETSIM_ASSIGN_OR_RETURN(const Verdict verdict, BreakAtStep(replay, settings.break_at,
                                                               "DETSIM_BREAK_AT", options.style));
    if (!verdict.failure) return absl::OkStatus();
    return absl::UnknownError("the run " + DescribeOutcome(OutcomeOf(verdict)));
  }
  reports::TracePrinter printer(std::cout, options.style);
  ReplayOptions how = {.limits = settings.options.limits,
                       .jobs = settings.options.jobs,
                       .out = settings.options.out};
  how.on_passing_output = [](const std::string& output) {
    for (const std::string& line : reports::Lines(output)) std::cout << line << "\n";
  };
  if (settings.trace) how.on_event = [&](const proto::Event& event) { printer.Add(event); };
  const proto::Sweep sweep = RunReplay(replay, how);
  if (settings.trace) printer.Finish();
  ReportTest(sweep, options);
  return absl::OkStatus();
}

// By the test's name and variant, how many seeds its earlier sweeps in this process took.
std::map<std::string, std::uint64_t>& SeedsTaken() {
  static auto& taken = *new std::map<std::string, std::uint64_t>;
  return taken;
}

void SweepTest(const internal::Subject& subject, const TestSettings& settings,
               const TestOptions& options) {
  proto::Sweep sweep;
  proto::SweepSettings& asked = *sweep.mutable_settings() = settings.sweep;
  asked.MergeFrom(SettingsOf(subject));
  std::uint64_t& taken = SeedsTaken()[reports::SweepName(asked)];
  const std::uint64_t span = asked.last_seed() - asked.first_seed();
  const auto shifted = [&](std::uint64_t seed) {
    return seed + std::min(taken, UINT64_MAX - seed);
  };
  if (span != 0) {  // One seed is asked for in order to see that very run.
    asked.set_first_seed(shifted(asked.first_seed()));
    asked.set_last_seed(shifted(asked.last_seed()));
  }

  SweepOptions how = settings.options;
  how.style = options.style;
  how.on_found = [&](const proto::Finding& finding) {
    std::cout << reports::FoundText(sweep, finding, options.style) << std::flush;
  };
  how.on_warning = [](const std::string& text) { std::cerr << "warning: " << text << "\n"; };
  how.reexecute = options.reexecute;
  RunSweep(subject, how, sweep);
  taken += asked.time_limit_ns() != 0 ? sweep.tally().runs() : span + 1;
  ReportTest(sweep, options);
}

}  // namespace

absl::StatusOr<bool> RunTest(internal::Subject subject, const TestOptions& options) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is inherited as ignored, no child has an exit status.
  DETSIM_ASSIGN_OR_RETURN(const TestSettings settings, ReadTestSettings());
  if (settings.replay) {
    DETSIM_ASSIGN_OR_RETURN(const std::vector<ReplayFile> files,
                            ReplayFilesOfTest(*settings.replay, subject, options.all_tests));
    for (const ReplayFile& file : files) {
      DETSIM_ASSIGN_OR_RETURN(const Replay replay, file.Bind(subject));
      DETSIM_RETURN_IF_ERROR(ReplayTest(replay, settings, options));
    }
    return !files.empty();
  }
  for (const std::string& assignment : settings.assignments) {
    const absl::Status set = AssignParameter(subject, "it", assignment);
    if (!set.ok()) return absl::InvalidArgumentError(Concat("DETSIM_SET: ", set.message()));
  }
  SweepTest(subject, settings, options);
  return true;
}

}  // namespace detsim::runner
