#include "checks.h"

#include <algorithm>
#include <map>
#include <string>

#include "detsim/cassandra/wire.pb.h"
#include "detsim/jmx/wire.pb.h"
#include "detsim/repair/schema.h"

namespace detsim::repair {
namespace {

using cassandra::RowChange;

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

}  // namespace

void CheckRowsReadable(Sim& sim, Cluster& cluster) {
  cluster.OnSegmentWrite([&sim](const Segment& row, const RowChange&) {
    const absl::Status readable = CheckPreconditions(row);
    if (!readable.ok()) sim.Fail(kRowsReadable, Concat("in storage, ", readable.message()));
  });
}

void CheckNoRefusedTransition(Sim& sim) {
  sim.OnLog(Severity::kError,
            [&sim](const LogLine& line) { sim.Fail(kNoRefusedTransition, line.text); });
}

void CheckDoneWasRepaired(Sim& sim, Cluster& cluster) {
  cluster.OnSegmentWrite([&sim, &cluster](const Segment& row, const RowChange&) {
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

}  // namespace detsim::repair
