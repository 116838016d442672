// The half of steps-followed that only a run without faults can judge.

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "checks.h"
#include "detsim/repair/schema.h"
#include "detsim/scenarios/steps.h"

namespace detsim::repair {
namespace {

// For the statements and calls of one step.
constexpr Duration kSlack = std::chrono::seconds(2);

class TimingChecker {
 public:
  TimingChecker(Sim& sim, Cluster& cluster) : sim_(sim), cluster_(cluster) {}

  void OnRowChange(const cassandra::RowChange& change) {
    if (change.table == kLeases && change.before && !change.after) {
      return CheckRest(cluster_.FindSegment(NumberIn(change.before->partition)).value());
    }
    if (!change.after || (change.table != kRuns && change.table != kSegments)) return;
    CheckPausedRunsStop();
    if (change.table == kSegments) return OnSegment(DecodeSegment(*change.after));
    const Run run = DecodeRun(*change.after);
    if (run.state == RunState::kDone) CheckLeasesReleased(run.id);
    if (run.state == RunState::kPaused) {
      paused_.try_emplace(run.id, sim_.Now());
      any_pause_ = true;
    } else {
      paused_.erase(run.id);
    }
  }

  // To abort is to postpone and then to cancel.
  void OnRepaired(const jmx::Repaired& repair) {
    const auto aborted = aborted_.find(repair.segment);
    if (aborted == aborted_.end() || sim_.Now() - aborted->second < kSlack) return;
    Fail(repair.segment, "was aborted, but its repair has run to the end");
  }

  void OnSend(const SentMessage& message) {
    if (any_pause_ || message.As<jmx::CancelRepairs>() == nullptr) return;
    for (const auto& [id, running] : running_) {
      if (sim_.Now() - running.since < kSlack) continue;
      if (std::ranges::count(cluster_.ReplicasOf(running.row), message.to) == 0) continue;
      Fail(id, Concat("is RUNNING, but ", message.from, " cancels repairs on its replica ",
                      message.to));
    }
  }

 private:
  struct Running {
    Segment row;
    Duration since;
  };

  void OnSegment(const Segment& row) {
    if (row.state == SegmentState::kRunning) {
      running_.try_emplace(row.id, Running{row, sim_.Now()});
    } else if (running_.erase(row.id) > 0 && row.state == SegmentState::kNotStarted) {
      aborted_[row.id] = sim_.Now();
    }
    if (row.start) aborted_.erase(row.id);
    if (row.state == SegmentState::kDone) done_.try_emplace(row.id, sim_.Now());
  }

  void CheckPausedRunsStop() {
    for (const auto& [id, running] : running_) {
      const auto paused = paused_.find(running.row.run);
      if (paused == paused_.end()) continue;
      const Duration time = sim_.Now() - std::max(paused->second, running.since);
      if (time > kSweepTime + kSlack)
        Fail(id, Concat("has been RUNNING for ", time, " of a pause"));
    }
  }

  // A runner waits for its own workers before it finishes a run.
  void CheckLeasesReleased(RunId run) {
    if (any_pause_ || cluster_.setup().second_reaper()) return;
    for (const auto& [id, since] : done_) {
      if (rested_.contains(id) || cluster_.FindSegment(id)->run != run) continue;
      Fail(id, "is still leased as its run ends");
    }
  }

  // A ninth of the repair's time for each live Reaper. The second starts within 10 s.
  void CheckRest(const Segment& row) {
    const auto done = done_.find(row.id);
    if (any_pause_ || done == done_.end() || !rested_.insert(row.id).second) return;
    const Duration ninth = std::chrono::milliseconds(*row.end - *row.start) / 9;
    const int most = cluster_.setup().second_reaper() ? 2 : 1;
    const Duration both_up = std::chrono::milliseconds(cluster_.setup().second_reaper_phase_ms());
    const int least = done->second > both_up + kSlack ? most : 1;
    const Duration rest = sim_.Now() - done->second;
    if (rest >= least * ninth - std::chrono::milliseconds(2) && rest <= most * ninth + kSlack)
      return;
    Fail(row.id, Concat("took ", 9 * ninth, ", and its worker rested for ", rest));
  }

  void Fail(SegmentId id, const std::string& how) {
    sim_.Fail(kStepsFollowed, Concat("with no fault, segment ", id, " ", how));
  }

  static constexpr Duration kSweepTime = std::chrono::seconds(10);

  Sim& sim_;
  const Cluster& cluster_;
  bool any_pause_ = false;
  std::map<RunId, Duration> paused_;  // Since when, as for the next three.
  std::map<SegmentId, Running> running_;
  std::map<SegmentId, Duration> aborted_;
  std::map<SegmentId, Duration> done_;
  std::set<SegmentId> rested_;
};

}  // namespace

void CheckTiming(Sim& sim, Cluster& cluster) {
  auto* const checker = &sim.Make<TimingChecker>(sim, cluster);
  cluster.storage().OnRowChange(std::bind_front(&TimingChecker::OnRowChange, checker));
  cluster.OnRepaired(std::bind_front(&TimingChecker::OnRepaired, checker));
  sim.OnSend(std::bind_front(&TimingChecker::OnSend, checker));
}

}  // namespace detsim::repair
