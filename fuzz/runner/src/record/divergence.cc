#include "detsim/internal/record/divergence.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "detsim/internal/process/crash_record.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/sim_access.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr int kFreshAttempts = 4;
constexpr std::uint64_t kWarmUpSeeds = 8;
constexpr std::size_t kMaxEventsCompared = 1'000'000;
constexpr std::size_t kEventsShownBefore = 3;

constexpr const char* kCausesInFreshProcesses[] = {
    "the real clock, std::random_device, a real thread, or a file or variable of the environment",
    "the order of an absl::flat_hash_map or flat_hash_set, or of a protobuf map",
    "an order or a hash that depends on pointers, as in std::map<T*, ...>",
    "memory that is uninitialized or already freed",
};
constexpr char kCauseInUsedProcesses[] =
    "a static, global or thread_local variable that outlives a run: keep state in Sim::Make or "
    "in a task, or give each seed its own process with --isolate or DETSIM_ISOLATE=1";
constexpr char kCauseInNewProcesses[] =
    "a value that is fixed when the program starts, such as an address, a thread's id, the time, "
    "a random seed or a temporary name";
constexpr char kCauseInTracing[] = "code that acts differently when Env::LogEnabled is true";

// Whether the runs differ. If so, it notes where.
bool NoteFirstDifference(const TracedRun& left, const std::optional<TracedRun>& right,
                         const char* right_title, proto::Divergence& divergence) {
  if (!right || right->events.empty() || SameRun(left.outcome, right->outcome)) return false;
  const auto [in_left, in_right] = std::ranges::mismatch(left.events, right->events);
  if (in_left == left.events.end() && in_right == right->events.end()) return true;
  const auto index = static_cast<std::size_t>(in_left - left.events.begin());
  for (std::size_t i = index - std::min(index, kEventsShownBefore); i < index; ++i) {
    std::ignore = divergence.add_before()->ParseFromString(left.events[i]);
  }
  const auto fill = [&](proto::Divergence::Side& side, const char* title, const TracedRun& run) {
    side.set_title(title);
    if (index < run.events.size())
      std::ignore = side.mutable_event()->ParseFromString(run.events[index]);
  };
  fill(*divergence.mutable_left(), "in a fresh process", left);
  fill(*divergence.mutable_right(), right_title, *right);
  return true;
}

void WarmUp(const RunSpec& spec) {
  RunSpec earlier = spec;
  for (std::uint64_t back = spec.plan == nullptr ? kWarmUpSeeds : 1; back > 0; --back) {
    earlier.trial.seed = spec.trial.seed - back;
    // No process makes another run after one of unmodified code, so there is nothing to compare.
    if (internal::SimAccess::LeftoversOf(earlier.Execute().verdict) != internal::Leftovers::kNone) {
      ExitChild(EXIT_SUCCESS);
    }
  }
}

}  // namespace

std::optional<TracedRun> TraceRun(const RunSpec& spec, RecordOptions options) {
  TracedRun run;
  options.on_event = [&](const proto::Event& event) {
    if (event.kind() == proto::Event::LOG || run.events.size() == kMaxEventsCompared) return;
    run.events.push_back(event.SerializeAsString());
  };
  const absl::StatusOr<Recording> recording = Record(spec, options);
  if (!recording.ok()) return std::nullopt;
  run.outcome = recording->outcome;
  return run;
}

std::string DescribeMismatch(const proto::RunOutcome& first, const proto::RunOutcome& again) {
  return Concat("The same run was made twice, and went two ways.\nFirst it ",
                DescribeOutcome(first), ".\nIn a fresh process it ", DescribeOutcome(again), ".");
}

proto::Divergence ExplainDivergence(const RunSpec& spec, const Limits& limits,
                                    const std::string& summary,
                                    const std::optional<TracedRun>& restarted) {
  proto::Divergence divergence;
  divergence.set_seed(spec.trial.seed);
  divergence.set_summary(summary);
  const auto blame_fresh_processes = [&] {
    for (const char* cause : kCausesInFreshProcesses) divergence.add_likely_causes(cause);
  };
  if (const std::optional<TracedRun> fresh = TraceRun(spec, {.limits = limits})) {
    const int attempts = IsSlowToFail(fresh->outcome.failure()) ? 1 : kFreshAttempts;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const auto other = TraceRun(spec, {.limits = limits, .scramble_heap = true});
      if (NoteFirstDifference(*fresh, other, "in another fresh process", divergence)) {
        blame_fresh_processes();
        return divergence;
      }
    }
    if (NoteFirstDifference(*fresh, restarted, "in a new start of the program", divergence)) {
      divergence.add_likely_causes(kCauseInNewProcesses);
      return divergence;
    }
    const auto used = TraceRun(spec, {.limits = limits, .warm_up = [&] { WarmUp(spec); }});
    if (NoteFirstDifference(*fresh, used, "after other runs", divergence)) {
      divergence.add_likely_causes(kCauseInUsedProcesses);
      return divergence;
    }
  }
  blame_fresh_processes();
  divergence.add_likely_causes(kCauseInNewProcesses);
  divergence.add_likely_causes(kCauseInUsedProcesses);
  divergence.add_likely_causes(kCauseInTracing);
  return divergence;
}

}  // namespace detsim::runner
