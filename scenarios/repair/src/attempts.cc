// success-is-kept and lease-is-held. Nothing that Reaper says can excuse it from either.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "checks.h"
#include "detsim/cassandra/client.h"
#include "detsim/jmx/connection.h"
#include "detsim/repair/schema.h"

namespace detsim::repair {
namespace {

// Reaper tries each statement this often.
constexpr int kStatementTries = 3;

class AttemptLedger {
 public:
  AttemptLedger(Sim& sim, Cluster& cluster, bool listener_persists)
      : sim_(sim), cluster_(cluster), listener_persists_(listener_persists) {}

  void OnTrigger(const SentMessage& message, const jmx::TriggerRepair& trigger,
                 const Segment& segment) {
    History& history = histories_[segment.id];
    const std::string reaper(message.from);
    const std::optional<cassandra::Row> lease =
        cluster_.storage().Find({kLeases, Concat(segment.id)});
    if (!lease) NoteLeaseGone(segment.id);
    const std::string owner = lease ? lease->cells.Text("owner").value_or("") : "";
    if (!owner.starts_with(reaper + ".") && !ExcusedBySegment(segment)) {
      sim_.Fail(kLeaseIsHeld,
                Concat(reaper, " triggers segment ", segment.id, " without its lease"));
    }
    for (const auto& [name, attempt] : history.attempts) {
      if (!attempt.succeeded) continue;
      if (attempt.excuse) {
        sim_.Sometimes(*attempt.excuse);
      } else if (!ExcusedBySegment(segment)) {
        sim_.Fail(kSuccessIsKept, Concat("segment ", segment.id, " is repaired again, though ",
                                         name, " heard its repair succeed"));
      }
    }
    history.attempts[reaper] = {.connection = trigger.call().connection(),
                                .triggered = sim_.Now(),
                                .fail_count = segment.fail_count,
                                .mishaps_before = mishaps_[reaper]};
    if (owner.starts_with(reaper + ".")) history.lease_in_use_by = reaper;
  }

  void OnLog(const LogLine& line) {
    if (line.text.starts_with(cassandra::kLogStatementFailed))
      ++mishaps_[std::string(line.node)].statements;
    if (line.text.starts_with(jmx::kLogCallFailed) && line.text.ends_with("trigger repair")) {
      ++mishaps_[std::string(line.node)].triggers;
    }
    if (!line.text.starts_with(jmx::kLogSuccessDelivered)) return;
    const std::string_view numbers = line.text.substr(jmx::kLogSuccessDelivered.size());
    const std::uint32_t connection = NumberIn(numbers);
    const std::uint32_t command = NumberIn(numbers.substr(numbers.find(' ') + 1));
    for (const jmx::Repaired& repair : cluster_.repaired()) {
      if (repair.connection != connection || repair.command != command) continue;
      auto& attempts = histories_[repair.segment].attempts;
      const auto attempt = attempts.find(std::string(line.node));
      if (attempt == attempts.end() || attempt->second.connection != connection) continue;
      attempt->second.succeeded = true;
      attempt->second.excuse =
          ExcuseFor(attempt->first, attempt->second, line.text.ends_with(jmx::kLogDisconnected));
    }
  }

  void OnCrash(std::string_view node) { ++mishaps_[std::string(node)].crashes; }

  void OnRowChange(const cassandra::RowChange& change) {
    if (change.table == kLeases) {
      const SegmentId segment = NumberIn(change.mutation.partition());
      if (!change.before) NoteLeaseGone(segment);
      histories_[segment].leased = change.after != nullptr;
      if (!change.after) histories_[segment].lease_in_use_by.reset();
    } else if (change.table == kRuns && change.after) {
      const Run run = DecodeRun(*change.after);
      if (run.state == RunState::kPaused) paused_.insert(run.id);
    } else if (change.table == kSegments && change.before && change.after) {
      const Segment before = DecodeSegment(*change.before);
      if (before.state != SegmentState::kDone || DecodeSegment(*change.after) == before) return;
      sim_.Fail(kSuccessIsKept, Concat("segment ", before.id, " was DONE, but has become {",
                                       change.after->cells.text(), "}"));
    }
  }

 private:
  // What faults have done to one Reaper so far.
  struct Mishaps {
    int statements = 0;
    int triggers = 0;
    int crashes = 0;
  };
  struct Attempt {
    std::uint32_t connection = 0;
    Duration triggered{};
    std::int64_t fail_count = 0;
    Mishaps mishaps_before;
    bool succeeded = false;
    std::optional<Label> excuse = {};
  };
  struct History {
    std::map<std::string, Attempt> attempts;  // The latest of each Reaper.
    bool leased = false;
    std::optional<std::string> lease_in_use_by;  // The Reaper that has triggered a repair under it.
    bool lease_expired = false;
  };

  // The fault, if any, for which the attempt may have given up by now.
  std::optional<Label> ExcuseFor(const std::string& reaper, const Attempt& attempt,
                                 bool disconnected) {
    const Mishaps& mishaps = mishaps_[reaper];
    if ((disconnected || !listener_persists_) &&
        mishaps.statements - attempt.mishaps_before.statements >= kStatementTries) {
      return Label("exempt: storage failed an attempt three times");
    }
    if (mishaps.triggers > attempt.mishaps_before.triggers)
      return Label("exempt: a trigger went unanswered");
    if (sim_.Now() - attempt.triggered >= kRepairTimeout - std::chrono::minutes(1)) {
      return Label("exempt: SUCCESS took half an hour");
    }
    return std::nullopt;
  }

  // Whether the segment can have been taken from under a worker. Counts the exemption.
  bool ExcusedBySegment(const Segment& segment) {
    if (paused_.contains(segment.run)) {
      sim_.Sometimes("exempt: the run has been paused");
    } else if (histories_[segment.id].lease_expired) {
      sim_.Sometimes("exempt: a lease has expired");
    } else {
      return false;
    }
    return true;
  }

  // A lease that is gone without having been released has expired.
  void NoteLeaseGone(SegmentId id) {
    History& history = histories_[id];
    if (!std::exchange(history.leased, false)) return;
    history.lease_expired = true;
    const std::optional<std::string> reaper = std::exchange(history.lease_in_use_by, std::nullopt);
    if (!reaper || !cluster_.setup().punctual()) return;
    const Attempt& attempt = history.attempts.at(*reaper);
    const Segment row = cluster_.FindSegment(id).value();
    const Mishaps& mishaps = mishaps_[*reaper];
    if (row.state == SegmentState::kDone || row.fail_count != attempt.fail_count ||
        mishaps.crashes > attempt.mishaps_before.crashes ||
        mishaps.statements - attempt.mishaps_before.statements >= kStatementTries) {
      return;
    }
    sim_.Fail(kLeaseIsHeld,
              Concat(*reaper, " has let its lease on segment ", id, " expire in mid-repair"));
  }

  Sim& sim_;
  Cluster& cluster_;
  const bool listener_persists_;
  std::map<SegmentId, History> histories_;
  std::map<std::string, Mishaps> mishaps_;  // By node.
  std::set<RunId> paused_;                  // At any time so far.
};

void AddLedger(Sim& sim, Cluster& cluster, bool listener_persists) {
  auto* const ledger = &sim.Make<AttemptLedger>(sim, cluster, listener_persists);
  cluster.OnTrigger(std::bind_front(&AttemptLedger::OnTrigger, ledger));
  cluster.storage().OnRowChange(std::bind_front(&AttemptLedger::OnRowChange, ledger));
  sim.OnLog(Severity::kDebug, std::bind_front(&AttemptLedger::OnLog, ledger));
  sim.OnCrash(std::bind_front(&AttemptLedger::OnCrash, ledger));
}

}  // namespace

void CheckAttempts(Sim& sim, Cluster& cluster) {
  AddLedger(sim, cluster, /*listener_persists=*/false);
}

void CheckAttemptsStrictly(Sim& sim, Cluster& cluster) {
  AddLedger(sim, cluster, /*listener_persists=*/true);
}

}  // namespace detsim::repair
