// detsim-bug-bench: how many runs each strategy needs for each failure of each faulty variant, and
// how far the failures shrink. See docs/benchmarks/finding-bugs.md for the method.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "detsim/internal/decide/strategy.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/internal/shrink/shrinker.h"
#include "detsim/protocols/scenarios.h"

namespace detsim::internal {
namespace {

const RegisterScenario kMultiPaxos(paxos::MultiPaxosScenario());
const RegisterScenario kTwoPhaseCommit(commit::TwoPhaseCommitScenario());

struct BenchOptions {
  std::vector<std::string> filters;
  std::vector<std::string> strategies = {"portfolio", "random"};
  std::uint64_t first_seed = 1;
  std::uint64_t max_runs = 10'000;
  std::uint64_t max_hits = 30;
  std::uint64_t shrinks = 0;
  bool nemesis = false;
  std::filesystem::path csv;
};

// One strategy on one bug.
struct Score {
  // A bug that was never hit counts as half a hit.
  double PerHit(double cost) const { return cost / std::max(static_cast<double>(hits), 0.5); }

  std::uint64_t runs = 0;
  std::uint64_t hits = 0;
  double seconds = 0;
  std::uint64_t shrunk_deviations = 0;  // Summed over the failures that were shrunk.
};

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::size_t ShrunkSize(const Subject& subject, Start start, const Failure& failure) {
  DeviationList recording;
  Execute(subject, start.workload, start.noise, *start.decider, {.recorder = &recording});
  const auto attempt = [&](const Plan& candidate, std::uint64_t nearby) {
    return AttemptInProcess(subject, candidate, nearby, failure);
  };
  const Plan plan{start.workload, start.noise, std::move(recording.deviations)};
  return Shrink(subject, plan, failure, {.run = attempt}).plan.deviations.size();
}

// A strategy that learns starts afresh after each hit, or it would go on finding the same run.
void Measure(const Subject& subject, const std::string& invariant, const std::string& name,
             const BenchOptions& options, Score& score) {
  const auto corpus =
      std::filesystem::temp_directory_path() / Concat("detsim-bug-bench-", getpid());
  while (score.runs < options.max_runs && score.hits < options.max_hits) {
    const std::unique_ptr<Strategy> strategy = OpenStrategy(name, subject, corpus);
    const double start = CpuSeconds();
    Trial trial;
    std::optional<Failure> hit;
    while (!hit && score.runs < options.max_runs) {
      trial = strategy->Choose(options.first_seed + score.runs++).value();
      hit = strategy->Search(trial).value().failure;
      if (hit && hit->invariant != invariant) hit.reset();
    }
    score.seconds += CpuSeconds() - start;
    if (hit && score.hits++ < options.shrinks) {
      score.shrunk_deviations += ShrunkSize(subject, strategy->Repeat(trial).value(), *hit);
    }
    std::filesystem::remove_all(corpus);
  }
}

// In a process of its own, which gives back the memory of the tasks that its runs abandon.
std::optional<Score> InChild(const std::function<void(Score&)>& work) {
  void* const shared =
      mmap(nullptr, sizeof(Score), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return std::nullopt;
  Score& score = *new (shared) Score;
  const pid_t child = fork();
  if (child == 0) {
    work(score);
    _exit(0);
  }
  int status = 1;
  const bool finished = child > 0 && waitpid(child, &status, 0) == child && status == 0;
  const std::optional<Score> result = finished ? std::optional(score) : std::nullopt;
  munmap(shared, sizeof(Score));
  return result;
}

std::string CellOf(const Score& score, const BenchOptions& options) {
  std::string cell =
      absl::StrFormat("%.0f (%d)", score.PerHit(static_cast<double>(score.runs)), score.hits);
  const std::uint64_t shrunk = std::min(score.hits, options.shrinks);
  if (shrunk == 0) return cell;
  return absl::StrFormat(
      "%s → %.1f", cell,
      static_cast<double>(score.shrunk_deviations) / static_cast<double>(shrunk));
}

void AppendToCsv(const std::string& bug, const std::string& strategy, const Score& score,
                 const BenchOptions& options) {
  const bool is_new = !std::filesystem::exists(options.csv);
  std::ofstream csv(options.csv, std::ios::app);
  if (is_new) csv << "bug,strategy,nemesis,runs,hits,cpu_seconds,shrunk,shrunk_deviations\n";
  csv << absl::StrFormat("%s,%s,%d,%d,%d,%.2f,%d,%d\n", bug, strategy, options.nemesis ? 1 : 0,
                         score.runs, score.hits, score.seconds,
                         std::min(score.hits, options.shrinks), score.shrunk_deviations);
  if (!csv.flush()) std::cerr << "warning: cannot write " << options.csv << "\n";
}

// Prints the rows of one scenario, and gives how many. Negative if a process died.
int MeasureScenario(const Scenario& scenario, const BenchOptions& options) {
  Parameters::Values values = DefaultParameters(scenario).values();
  if (options.nemesis && values.contains("nemesis")) values["nemesis"] = 1;
  std::vector<double> log_runs(options.strategies.size());
  std::vector<double> log_seconds(options.strategies.size());
  int rows = 0;
  for (const Variant& variant : scenario.variants) {
    const std::string bug = Concat(scenario.name, "/", variant.name);
    const auto selects = [&](const std::string& filter) { return bug.find(filter) != bug.npos; };
    if (variant.breaks.empty()) continue;
    if (!options.filters.empty() && std::ranges::none_of(options.filters, selects)) continue;
    ++rows;
    std::cout << "| " << bug << " |";
    for (std::size_t i = 0; i < options.strategies.size(); ++i) {
      const std::optional<Score> score = InChild([&](Score& out) {
        Measure({&scenario, variant.name, Parameters(values)}, variant.breaks[0],
                options.strategies[i], options, out);
      });
      if (!score) return -1;
      if (!options.csv.empty()) AppendToCsv(bug, options.strategies[i], *score, options);
      log_runs[i] += std::log(score->PerHit(static_cast<double>(score->runs)));
      log_seconds[i] += std::log(score->PerHit(score->seconds));
      std::cout << " " << CellOf(*score, options) << " |";
    }
    std::cout << "\n" << std::flush;
  }
  if (rows == 0) return 0;
  std::cout << "| **" << scenario.name << "** |";
  for (std::size_t i = 0; i < log_runs.size(); ++i) {
    std::cout << absl::StrFormat(" **%.1f**, %.0f ms |", std::exp(log_runs[i] / rows),
                                 1000 * std::exp(log_seconds[i] / rows));
  }
  std::cout << "\n";
  return rows;
}

int RunBenchmark(const BenchOptions& options) {
  std::string rule = "|---|";
  std::cout << "| Variant |";
  for (const std::string& name : options.strategies) {
    std::cout << " " << name << " |";
    rule += "--:|";
  }
  std::cout << "\n" << rule << "\n";
  int rows = 0;
  for (const Scenario* scenario : RegisteredScenarios()) {
    const int added = MeasureScenario(*scenario, options);
    if (added < 0) {
      std::cerr << "\nerror: the process that measured this row died\n";
      return 3;
    }
    rows += added;
  }
  if (rows == 0) std::cerr << "error: no faulty variant matches\n";
  return rows == 0 ? 2 : 0;
}

}  // namespace
}  // namespace detsim::internal

int main(int argc, char** argv) {
  detsim::internal::BenchOptions options;
  CLI::App app("Each cell: runs for each failure, and how many failures that is based on.");
  app.add_option("filter", options.filters,
                 "Only the SCENARIO/VARIANT names that contain one of these");
  app.add_option("--strategy", options.strategies, "The columns")
      ->check(CLI::IsMember(detsim::internal::StrategyNames()));
  app.add_option("--first-seed", options.first_seed, "Where the seeds of each cell start");
  app.add_option("--runs", options.max_runs, "The most for each cell")->check(CLI::PositiveNumber);
  app.add_option("--hits", options.max_hits, "A cell ends at so many")->check(CLI::PositiveNumber);
  app.add_option("--shrink", options.shrinks,
                 "Gives the mean deviations of so many shrunk failures");
  app.add_flag("--nemesis", options.nemesis, "Aims faults at the protocols' milestones");
  app.add_option("--csv", options.csv, "Adds each cell's counts to this file");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return detsim::internal::RunBenchmark(options);
}
