#include "checks.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "detsim/cassandra/wire.pb.h"
#include "detsim/jmx/jmx.pb.h"
#include "detsim/repair/schema.h"

namespace detsim::repair {
namespace {

using cassandra::RowChange;

// Time for a worker to give up, a lease to expire by a clock that was set back, and a retry.
constexpr Duration kRecoveryTime = std::chrono::minutes(75);

// Calls `observer` with each segment that a write has just reached.
void OnSegmentWrite(Cluster& cluster,
                    std::function<void(const Segment&, const RowChange&)> observer) {
  cluster.storage().OnRowChange([observer = std::move(observer)](const RowChange& change) {
    if (change.table == kSegments && change.after) observer(DecodeSegment(*change.after), change);
  });
}

class SuccessLedger {
 public:
  SuccessLedger(Sim& sim, Cluster& cluster) : sim_(sim), cluster_(cluster) {}

  void OnTrigger(std::string_view reaper, const jmx::TriggerRepair& trigger) {
    History& history = histories_[trigger.segment()];
    for (const auto& [name, attempt] : history.attempts) {
      if (!attempt.succeeded || history.excused) continue;
      sim_.Fail(kSuccessIsKept, Concat("segment ", trigger.segment(), " is repaired again, though ",
                                       name, " heard its repair succeed"));
    }
    history.attempts[std::string(reaper)] = {.connection = trigger.call().connection()};
  }

  void OnLog(const LogLine& line) {
    constexpr std::string_view kSubject = "segment ";
    if (!line.text.starts_with(kSubject)) return;
    auto& attempts = histories_[NumberIn(line.text.substr(kSubject.size()))].attempts;
    const auto found = attempts.find(line.node);
    if (found == attempts.end()) return;
    Attempt& attempt = found->second;
    if (line.severity >= Severity::kWarning) attempt.gave_up = true;

    const std::size_t heard = line.text.find(kHeardSuccess);
    if (heard == std::string_view::npos || attempt.gave_up) return;
    const std::uint32_t command = NumberIn(line.text.substr(heard + kHeardSuccess.size()));
    attempt.succeeded |= std::ranges::any_of(cluster_.repaired(), [&](const auto& repair) {
      return repair.connection == attempt.connection && repair.command == command;
    });
  }

  void OnRowChange(const RowChange& change) {
    if (change.table == kLeases) {
      History& history = histories_[NumberIn(change.mutation.partition())];
      // A lease that is gone without having been released has expired.
      if (history.leased && !change.before) history.excused = true;
      history.leased = change.after != nullptr;
    } else if (change.table == kRuns && change.after) {
      const Run run = DecodeRun(*change.after);
      if (run.state != RunState::kPaused) return;
      for (const Segment& segment : cluster_.Segments()) {
        if (segment.run == run.id) histories_[segment.id].excused = true;
      }
    }
  }

 private:
  struct Attempt {
    std::uint32_t connection = 0;
    bool gave_up = false;
    bool succeeded = false;
  };
  struct History {
    std::map<std::string, Attempt, std::less<>> attempts;  // The latest of each Reaper.
    bool leased = false;
    bool excused = false;
  };

  Sim& sim_;
  Cluster& cluster_;
  std::map<SegmentId, History> histories_;
};

absl::Status Unfinished(const Cluster& cluster, RunId run) {
  std::string message = Concat("run ", run, " is still RUNNING");
  for (const Segment& segment : cluster.Segments()) {
    if (segment.run != run || segment.state == SegmentState::kDone) continue;
    message += Concat("; segment ", segment.id, " is ", NameOf(segment.state));
  }
  return absl::UnavailableError(message);
}

// Tells writes apart, leaving out the timestamp that storage gives one which it applies late.
std::string ContentOf(const cassandra::Mutation& write) {
  return Concat(write.clustering(), " ", write.set(), " if ", write.if_cells());
}

absl::Status Settled(Cluster& cluster) {
  if (cluster.storage().settled()) return absl::OkStatus();
  return absl::UnavailableError("a write that timed out has yet to be applied");
}

}  // namespace

void CheckRowsReadable(Sim& sim, Cluster& cluster) {
  OnSegmentWrite(cluster, [&sim](const Segment& row, const RowChange&) {
    const absl::Status readable = CheckPreconditions(row);
    if (!readable.ok()) sim.Fail(kRowsReadable, Concat("in storage, ", readable.message()));
  });
}

void CheckNoRefusedTransition(Sim& sim) {
  sim.OnLog(Severity::kError,
            [&sim](const LogLine& line) { sim.Fail(kNoRefusedTransition, line.text); });
}

void CheckDoneWasRepaired(Sim& sim, Cluster& cluster) {
  OnSegmentWrite(cluster, [&sim, &cluster](const Segment& row, const RowChange&) {
    if (row.state != SegmentState::kDone) return;
    if (std::ranges::count(cluster.repaired(), row.id, &jmx::Repaired::segment) > 0) return;
    sim.Fail(kDoneWasRepaired, Concat("segment ", row.id, " is DONE, but no node has repaired it"));
  });
}

void CheckSuccessIsKept(Sim& sim, Cluster& cluster) {
  auto& ledger = sim.Make<SuccessLedger>(sim, cluster);
  sim.OnSend([&ledger](const SentMessage& message) {
    if (message.is_reply || message.label != "trigger repair") return;
    ledger.OnTrigger(message.from, *message.As<jmx::TriggerRepair>());
  });
  sim.OnLog(Severity::kInfo, [&ledger](const LogLine& line) { ledger.OnLog(line); });
  cluster.storage().OnRowChange([&ledger](const RowChange& change) { ledger.OnRowChange(change); });
}

void CheckRunFinishes(Sim& sim, Cluster& cluster, std::function<bool(RunId)> excused) {
  sim.Eventually(kRunFinishes, kRecoveryTime + cluster.RepairWork(),
                 [&cluster, excused = std::move(excused)] {
                   for (const Run& run : cluster.Runs()) {
                     if (run.state != RunState::kRunning || (excused && excused(run.id))) continue;
                     return Unfinished(cluster, run.id);
                   }
                   return Settled(cluster);
                 });
}

std::function<bool(RunId)> CheckUpgradeHeals(Sim& sim, Cluster& cluster) {
  auto& old_writes = sim.Make<std::set<std::string>>();
  sim.OnSend([&](const SentMessage& message) {
    if (cluster.upgraded() || message.is_reply) return;
    const auto* write = message.As<cassandra::Mutation>();
    if (write && write->table() == kSegments) old_writes.insert(ContentOf(*write));
  });

  auto& written_late = sim.Make<std::set<SegmentId>>();
  OnSegmentWrite(cluster, [&](const Segment& row, const RowChange& change) {
    if (!cluster.upgraded() || !change.before) return;
    if (old_writes.contains(ContentOf(change.mutation))) {
      sim.Sometimes("a write of the old Reaper lands after the upgrade");
      written_late.insert(row.id);
      return;
    }
    const Segment before = DecodeSegment(*change.before);
    if (before.end && CheckPreconditions(before).ok() && row != before) {
      sim.Fail(kUpgradeHeals, Concat("segment ", row.id, " was valid and finished, but changed"));
    }
  });

  sim.Eventually(kUpgradeHeals, std::chrono::minutes(30), [&] {
    for (const Segment& row : cluster.Segments()) {
      const absl::Status readable = CheckPreconditions(row);
      if (readable.ok() || written_late.contains(row.id)) continue;
      return absl::DataLossError(Concat("after the upgrade, ", readable.message()));
    }
    return absl::OkStatus();
  });

  return [&](RunId run) {
    return std::ranges::any_of(cluster.Segments(), [&](const Segment& row) {
      return row.run == run && written_late.contains(row.id) && !CheckPreconditions(row).ok();
    });
  };
}

}  // namespace detsim::repair
