// detsim-bug-bench: how many runs each strategy needs to find each faulty variant's defining bug,
// and how far the failure then shrinks. See docs/benchmarks.md for the method.

#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/decide/seeded.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/internal/shrink/shrinker.h"

namespace detsim::internal {
namespace {

// Keeps the trials' seed ranges disjoint.
constexpr std::uint64_t kSeedsPerTrial = 1'000'000;

struct Contender {
  std::string name;
  std::function<std::unique_ptr<Decider>(std::uint64_t seed)> make;
  int trials = 5;
  std::uint64_t max_runs = 2000;
  bool shrinks = false;
};

struct TrialResult {
  bool found = false;
  double runs = 0;
  double search_seconds = 0;
  double deviations = 0;
  double shrunk_deviations = 0;
  double shrink_seconds = 0;
};

// By "scenario/variant" and contender, then by the trial's number.
using Results = std::map<std::pair<std::string, std::string>, std::map<int, TrialResult>>;

std::vector<Contender> AllContenders() {
  std::vector<Contender> contenders;
  for (const auto& [name, make] : kSeededStrategies) {
    if (name != "random") contenders.push_back({std::string(name), make});
  }
  contenders.front().trials = 20;
  contenders.front().max_runs = 20'000;
  contenders.front().shrinks = true;
  for (const std::uint32_t one_in : {200, 50, 12}) {
    contenders.push_back({Concat("random-1/", one_in), [one_in](std::uint64_t seed) {
                            return MakeRandomAtRate(seed, OneIn(one_in));
                          }});
  }
  return contenders;
}

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

TrialResult RunTrial(const Subject& subject, const std::string& invariant,
                     const Contender& contender, int number, bool shrink) {
  TrialResult trial;
  const double start = CpuSeconds();
  for (std::uint64_t run = 1; run <= contender.max_runs; ++run) {
    const std::uint64_t seed = number * kSeedsPerTrial + run;
    Plan plan = StartingPlan(subject, seed);
    const Verdict verdict = Execute(subject, plan.workload, plan.noise, *contender.make(seed));
    trial.runs = static_cast<double>(run);
    trial.search_seconds = CpuSeconds() - start;
    trial.found = verdict.failure && verdict.failure->invariant == invariant;
    if (!trial.found) continue;
    if (!shrink || !contender.shrinks) break;

    DeviationList recording;
    Execute(subject, plan.workload, plan.noise, *contender.make(seed), {.recorder = &recording});
    plan.deviations = std::move(recording.deviations);
    trial.deviations = static_cast<double>(plan.deviations.size());
    const auto attempt = [&](const Plan& candidate, std::uint64_t nearby) {
      return AttemptInProcess(subject, candidate, nearby, *verdict.failure);
    };
    const Shrunk shrunk = Shrink(subject, plan, *verdict.failure, {.run = attempt});
    trial.shrunk_deviations = static_cast<double>(shrunk.plan.deviations.size());
    trial.shrink_seconds = CpuSeconds() - start - trial.search_seconds;
    break;
  }
  return trial;
}

// The file has one line for each finished trial, so that an interrupted benchmark can go on.
Results ReadResults(const std::string& path) {
  Results results;
  std::ifstream file(path);
  std::string bug;
  std::string contender;
  int number = 0;
  for (TrialResult t; file >> bug >> contender >> number >> t.found >> t.runs >> t.search_seconds >>
                      t.deviations >> t.shrunk_deviations >> t.shrink_seconds;) {
    results[{bug, contender}][number] = t;
  }
  return results;
}

bool AppendResult(const std::string& path, const std::string& bug, const std::string& contender,
                  int number, const TrialResult& t) {
  std::ofstream file(path, std::ios::app);
  file << absl::StrFormat("%s\t%s\t%d\t%d\t%.0f\t%.4f\t%.0f\t%.0f\t%.4f\n", bug, contender, number,
                          t.found, t.runs, t.search_seconds, t.deviations, t.shrunk_deviations,
                          t.shrink_seconds)
       << std::flush;
  return file.good();
}

// In a process of its own, which gives back the memory of the tasks that its runs abandon.
bool InChild(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

double Median(const std::map<int, TrialResult>& trials, double TrialResult::* field) {
  std::vector<double> values;
  values.reserve(trials.size());
  for (const auto& [number, trial] : trials) values.push_back(trial.*field);
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void PrintTable(const std::vector<std::string>& bugs, const std::vector<Contender>& contenders,
                const Results& results) {
  std::string header = "| Variant |";
  std::string rule = "|---|";
  for (const Contender& contender : contenders) {
    header += Concat(" ", contender.name, contender.shrinks ? " | Deviations | Shrink s |" : " |");
    rule += contender.shrinks ? "--:|--:|--:|" : "--:|";
  }
  std::cout << header << "\n" << rule << "\n";
  std::map<std::string, double> log_sums;
  for (const std::string& bug : bugs) {
    std::cout << "| " << bug << " |";
    for (const Contender& contender : contenders) {
      const std::map<int, TrialResult>& trials = results.at({bug, contender.name});
      const auto found =
          std::ranges::count_if(trials, [](const auto& t) { return t.second.found; });
      log_sums[contender.name] += std::log(Median(trials, &TrialResult::runs));
      std::cout << absl::StrFormat(" %d/%d, %.0f, %.2f s |", found, trials.size(),
                                   Median(trials, &TrialResult::runs),
                                   Median(trials, &TrialResult::search_seconds));
      if (!contender.shrinks) continue;
      std::cout << absl::StrFormat(" %g → %g | %.2f |", Median(trials, &TrialResult::deviations),
                                   Median(trials, &TrialResult::shrunk_deviations),
                                   Median(trials, &TrialResult::shrink_seconds));
    }
    std::cout << "\n";
  }
  std::cout << "| Geometric mean of runs |";
  for (const Contender& contender : contenders) {
    const double mean = std::exp(log_sums[contender.name] / static_cast<double>(bugs.size()));
    std::cout << absl::StrFormat(" %.1f |%s", mean, contender.shrinks ? " | |" : "");
  }
  std::cout << "\n";
}

struct BenchOptions {
  std::string results = "bug-bench.tsv";
  std::string filter;
  std::vector<std::string> contenders;
  bool no_shrink = false;
};

int RunBenchmark(const BenchOptions& options) {
  std::vector<Contender> contenders = AllContenders();
  std::erase_if(contenders, [&](const Contender& contender) {
    return !options.contenders.empty() &&
           std::ranges::count(options.contenders, contender.name) == 0;
  });
  Results done = ReadResults(options.results);
  std::vector<std::string> bugs;
  for (const Scenario* scenario : RegisteredScenarios()) {
    for (const Variant& variant : scenario->variants) {
      const std::string bug = Concat(scenario->name, "/", variant.name);
      if (variant.breaks.empty() || bug.find(options.filter) == std::string::npos) continue;
      bugs.push_back(bug);
      std::cerr << bug << "\n";
      const Subject subject{scenario, variant.name, DefaultParameters(*scenario)};
      for (const Contender& contender : contenders) {
        for (int number = 0; number < contender.trials; ++number) {
          const auto run = [&] {
            return AppendResult(
                options.results, bug, contender.name, number,
                RunTrial(subject, variant.breaks[0], contender, number, !options.no_shrink));
          };
          if (done[{bug, contender.name}].contains(number) || InChild(run)) continue;
          std::cerr << "error: a trial died, or " << options.results << " cannot be written\n";
          return 3;
        }
      }
    }
  }
  if (bugs.empty()) {
    std::cerr << "error: no faulty variant matches '" << options.filter << "'\n";
    return 2;
  }
  PrintTable(bugs, contenders, ReadResults(options.results));
  return 0;
}

}  // namespace
}  // namespace detsim::internal

int main(int argc, char** argv) {
  detsim::internal::BenchOptions options;
  std::vector<std::string> names;
  for (const auto& contender : detsim::internal::AllContenders()) names.push_back(contender.name);
  CLI::App app("Each cell: trials that found the bug, median runs, and median CPU time to it.");
  app.add_option("filter", options.filter, "Only the SCENARIO/VARIANT names that contain this");
  app.add_option("--strategy", options.contenders, "Only these")->check(CLI::IsMember(names));
  app.add_option("--results", options.results, "Finished trials; delete it to start afresh");
  app.add_flag("--no-shrink", options.no_shrink, "Only search");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return detsim::internal::RunBenchmark(options);
}
