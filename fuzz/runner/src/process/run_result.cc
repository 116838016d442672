#include "detsim/internal/process/run_result.h"

#include "detsim/internal/layer_settings.h"
#include "detsim/internal/sim_access.h"
#include "detsim/internal/symbols.h"
#include "detsim/internal/utf8.h"
#include "detsim/reports/format.h"
#include "detsim/reports/summary.h"
#include "detsim/text.h"

namespace detsim::runner {

void RunSums::Add(const Verdict& verdict) {
  failed += verdict.failure.has_value() ? 1 : 0;
  steps += verdict.steps;
  messages += verdict.messages;
  trace_hash += verdict.trace_hash;
  simulated_ns += static_cast<std::uint64_t>(verdict.simulated.count());
  for (std::size_t kind = 0; kind < internal::kKindCount; ++kind) {
    deviations.values[kind] += internal::SimAccess::DeviationsOf(verdict).values[kind];
    scripted_faults.values[kind] += internal::SimAccess::ScriptedFaultsOf(verdict).values[kind];
  }
  ++runs;
}

proto::Tally RunSums::ToTally() const {
  constexpr std::uint64_t kNanosPerSecond = 1'000'000'000;
  proto::Tally tally;
  tally.set_runs(runs);
  tally.set_failed(failed);
  tally.set_steps(steps);
  tally.set_messages(messages);
  tally.set_trace_hash(trace_hash);
  tally.set_simulated_seconds(static_cast<std::uint64_t>(simulated_ns / kNanosPerSecond));
  tally.set_simulated_nanos(static_cast<std::uint32_t>(simulated_ns % kNanosPerSecond));
  for (std::size_t kind = 1; kind < internal::kKindCount; ++kind) {
    const char* const name = KindName(static_cast<internal::Kind>(kind));
    if (deviations.values[kind] != 0) (*tally.mutable_faults())[name] = deviations.values[kind];
    if (scripted_faults.values[kind] == 0) continue;
    (*tally.mutable_faults())[Concat("scripted-", name)] = scripted_faults.values[kind];
  }
  return tally;
}

proto::RunOutcome OutcomeOf(const Verdict& verdict) {
  proto::RunOutcome outcome;
  outcome.set_steps(verdict.steps);
  outcome.set_trace_hash(verdict.trace_hash);
  if (!verdict.failure) return outcome;
  proto::Failure& failure = *outcome.mutable_failure();
  failure.set_invariant(internal::AsUtf8(verdict.failure->invariant));
  failure.set_message(internal::AsUtf8(verdict.failure->message));
  failure.set_place(internal::AsUtf8(verdict.failure->place));
  failure.set_node(internal::AsUtf8(verdict.failure->node));
  failure.set_task(internal::AsUtf8(verdict.failure->task));
  failure.set_time_ns(verdict.failure->time.count());
  return outcome;
}

proto::Tally TallyOf(const Verdict& verdict) {
  RunSums sums;
  sums.Add(verdict);
  proto::Tally tally = sums.ToTally();
  for (const SometimesCheck& check : verdict.sometimes) {
    CountOfCheck(internal::AsUtf8(check.name.text()), tally) = check.reached ? 1 : 0;
  }
  return tally;
}

std::uint64_t& CountOfCheck(std::string_view name, proto::Tally& tally) {
  static const std::string& prefix = *new std::string(Concat(internal::kTimedWaitCheck, " at "));
  if (!name.starts_with(prefix)) return (*tally.mutable_sometimes())[std::string(name)];
  return (*tally.mutable_timeouts())[std::string(name.substr(prefix.size()))];
}

void NameTimedWaits(proto::Tally& tally) {
  const auto counts = reports::Sorted(tally.timeouts());
  tally.clear_timeouts();
  for (const auto& [place, runs] : counts) {
    std::string line = place;
    internal::NameSourceLines(line);
    (*tally.mutable_timeouts())[internal::AsUtf8(line)] += runs;
  }
}

bool SameRun(const proto::RunOutcome& a, const proto::RunOutcome& b) {
  return a.trace_hash() == b.trace_hash() && a.steps() == b.steps() &&
         a.has_failure() == b.has_failure() && reports::SameIdentity(a.failure(), b.failure());
}

std::string DescribeOutcome(const proto::RunOutcome& outcome) {
  const proto::Failure& failure = outcome.failure();
  return Concat(outcome.has_failure()
                    ? Concat("failed ", failure.invariant(), " (", failure.message(), ")")
                    : "passed",
                " after ", reports::Counted(outcome.steps(), "step"), ", with trace hash ",
                reports::HashText(outcome.trace_hash()));
}

}  // namespace detsim::runner
