// steps-followed: the rules that keep one attempt's statements from harming another's.

#include "detsim/scenarios/steps.h"

#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "checks.h"
#include "detsim/repair/schema.h"

namespace detsim::repair {
namespace {

using cassandra::Mutation;

class StepChecker {
 public:
  explicit StepChecker(Sim& sim) : sim_(sim) {}

  void OnWrite(const SentMessage& message, const Mutation& write) {
    if (write.table() == kLeases) return OnLease(message, write);
    if (write.table() == kSegments) return OnSegment(message, write);
    if (write.table() == kRuns) return RequireCondition(sim_, message, write, {"state"});
    if (write.table() == kProcesses && write.ttl_us() == 0) {
      FailStep(sim_, message, "without a time to live");
    }
  }

  // A worker has looked at a node, or triggered a repair on it, before it cancels. The sweeper's
  // cancel is the first call of its connection.
  void OnSend(const SentMessage& message) {
    const auto* cancel = message.As<jmx::CancelRepairs>();
    if (cancel == nullptr || cancel->call().number() > 1) return;
    if (--aborts_[std::string(message.from)] >= 0) return;
    FailStep(sim_, message, "without having postponed a RUNNING segment");
  }

 private:
  void OnLease(const SentMessage& message, const Mutation& write) {
    if (write.kind() == Mutation::DELETE) return RequireCondition(sim_, message, write, {"owner"});
    if (std::chrono::microseconds(write.ttl_us()) != std::chrono::seconds(600)) {
      return FailStep(sim_, message, "for another time than 600 s");
    }
    if (write.if_row() != Mutation::NOT_EXISTS) {
      if (write.if_cells() != write.set()) FailStep(sim_, message, "without a condition on owner");
      ++renewals_[Concat(message.from, "/", write.partition())];
    } else if (segments_.try_emplace(write.set(), write.partition()).first->second !=
               write.partition()) {
      FailStep(sim_, message, "for an owner that has had another segment's lease");
    }
  }

  void OnSegment(const SentMessage& message, const Mutation& write) {
    RequireCondition(sim_, message, write, {"state", "start", "fails"});
    // The fix-up sets no state, and needs no lease. A second try needs no second renewal.
    if (!write.set().starts_with("state=")) return;
    if (write.if_cells().starts_with("state=RUNNING") &&
        write.set().starts_with("state=NOT_STARTED")) {
      ++aborts_[std::string(message.from)];
    }
    const std::string writer = Concat(message.from, "/", write.clustering());
    if (!writes_.insert(Concat(writer, " ", write.set())).second) return;

    if (--renewals_[writer] < 0) FailStep(sim_, message, "without having renewed its lease");
  }

  Sim& sim_;
  std::map<std::string, int> renewals_;  // That no write has relied on, by Reaper and segment.
  std::map<std::string, int> aborts_;    // That no cancel has relied on, by Reaper.
  std::set<std::string> writes_;
  std::map<std::string, std::string> segments_;  // By the owner of a lease.
};

}  // namespace

void CheckSteps(Sim& sim, Cluster& cluster, bool after_upgrade) {
  auto* const checker = &sim.Make<StepChecker>(sim);
  if (!after_upgrade) sim.OnSend(std::bind_front(&StepChecker::OnSend, checker));
  CheckStatements(
      sim,
      {.host = kStorageHost,
       .may_be_stale = {"list runs", "list segments", "list leases", "count processes"},
       .on_write = std::bind_front(&StepChecker::OnWrite, checker),
       .in_force = [&cluster, after_upgrade] { return !after_upgrade || cluster.upgraded(); }});
}

}  // namespace detsim::repair
