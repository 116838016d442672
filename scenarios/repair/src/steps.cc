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
    const std::string writer = Concat(message.from, "/", write.clustering());
    if (!writes_.insert(Concat(writer, " ", write.set())).second) return;
    if (--renewals_[writer] < 0) FailStep(sim_, message, "without having renewed its lease");
  }

  Sim& sim_;
  std::map<std::string, int> renewals_;  // That no write has relied on, by Reaper and segment.
  std::set<std::string> writes_;
  std::map<std::string, std::string> segments_;  // By the owner of a lease.
};

}  // namespace

void CheckSteps(Sim& sim, Cluster& cluster, bool after_upgrade) {
  CheckStatements(
      sim,
      {.host = kStorageHost,
       .may_be_stale = {"list runs", "list segments", "list leases", "count processes"},
       .on_write = std::bind_front(&StepChecker::OnWrite, &sim.Make<StepChecker>(sim)),
       .in_force = [&cluster, after_upgrade] { return !after_upgrade || cluster.upgraded(); }});
}

}  // namespace detsim::repair
