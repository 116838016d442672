#include "detsim/reports/summary.h"

#include <algorithm>
#include <cstdint>

namespace detsim::reports {

Conclusion Conclude(const proto::Sweep& sweep) {
  if (!sweep.errors().empty()) return Conclusion::kError;
  if (sweep.has_divergence()) return Conclusion::kNoVerdict;
  if (!std::ranges::all_of(sweep.findings(), &proto::Finding::known)) return Conclusion::kFailed;
  return sweep.searched() ? Conclusion::kPassed : Conclusion::kInterrupted;
}

Conclusion Conclude(const proto::Results& results) {
  const auto any = [&](Conclusion conclusion) {
    return std::ranges::any_of(
        results.sweeps(), [&](const proto::Sweep& sweep) { return Conclude(sweep) == conclusion; });
  };
  if (results.state() != proto::Results::FINISHED) return Conclusion::kInterrupted;
  if (!results.errors().empty() || any(Conclusion::kError)) return Conclusion::kError;
  if (!results.gaps().empty() || any(Conclusion::kNoVerdict)) return Conclusion::kNoVerdict;
  return any(Conclusion::kFailed) ? Conclusion::kFailed : Conclusion::kPassed;
}

const char* ConclusionName(Conclusion conclusion) {
  if (conclusion == Conclusion::kPassed) return "passed";
  if (conclusion == Conclusion::kFailed) return "failed";
  if (conclusion == Conclusion::kError) return "error";
  return conclusion == Conclusion::kNoVerdict ? "no-verdict" : "interrupted";
}

bool StoppedAtFailure(const proto::Sweep& sweep) {
  return !sweep.settings().keep_going() && Conclude(sweep) == Conclusion::kFailed;
}

void AddTally(const proto::Tally& part, proto::Tally& total) {
  total.set_runs(total.runs() + part.runs());
  total.set_failed(total.failed() + part.failed());
  total.set_steps(total.steps() + part.steps());
  total.set_messages(total.messages() + part.messages());
  total.set_trace_hash(total.trace_hash() + part.trace_hash());
  constexpr std::uint64_t kNanosPerSecond = 1'000'000'000;
  const std::uint64_t nanos = std::uint64_t{total.simulated_nanos()} + part.simulated_nanos();
  total.set_simulated_seconds(total.simulated_seconds() + part.simulated_seconds() +
                              nanos / kNanosPerSecond);
  total.set_simulated_nanos(static_cast<std::uint32_t>(nanos % kNanosPerSecond));
  for (const auto& [kind, count] : part.faults()) (*total.mutable_faults())[kind] += count;
  for (const auto& [name, count] : part.sometimes()) (*total.mutable_sometimes())[name] += count;
  for (const auto& [place, count] : part.timeouts()) (*total.mutable_timeouts())[place] += count;
}

bool SameIdentity(const proto::Failure& a, const proto::Failure& b) {
  return a.invariant() == b.invariant() && a.place() == b.place();
}

FindingIndex::FindingIndex(proto::Sweep& sweep) : sweep_(sweep) {
  for (proto::Finding& each : *sweep.mutable_findings()) {
    by_identity_[{each.failure().invariant(), each.failure().place()}] = &each;
  }
}

proto::Finding& FindingIndex::Merge(const proto::Finding& part) {
  proto::Finding*& kept = by_identity_[{part.failure().invariant(), part.failure().place()}];
  const bool is_new = kept == nullptr;
  if (is_new) kept = sweep_.add_findings();
  const std::uint64_t count = kept->count() + part.count();
  if (is_new || part.seed() < kept->seed()) *kept = part;
  kept->set_count(count);
  return *kept;
}

void FindingIndex::SortBySeed() {
  std::sort(sweep_.mutable_findings()->pointer_begin(), sweep_.mutable_findings()->pointer_end(),
            [](const proto::Finding* a, const proto::Finding* b) { return a->seed() < b->seed(); });
}

std::string SweepName(const proto::SweepSettings& settings) {
  if (settings.variant().empty()) return settings.scenario();
  return settings.scenario() + "/" + settings.variant();
}

std::vector<std::string> NeverReached(const proto::Tally& tally) {
  std::vector<std::string> names;
  for (const auto& [name, runs] : Sorted(tally.sometimes())) {
    if (runs == 0) names.push_back(name);
  }
  return names;
}

}  // namespace detsim::reports
