// pause-is-respected and replicas-are-idle: when a Reaper may trigger a repair.

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "checks.h"
#include "detsim/cassandra/wire.pb.h"
#include "detsim/repair/schema.h"

namespace detsim::repair {
namespace {

// What one Reaper may still start in a run that is paused. A node cannot fence off a trigger, so
// each slot may have a worker that is past its last look at the run. Until the runner looks again,
// it may also be about to give each slot the next one.
struct Allowance {
  bool runner_has_looked = false;
  std::map<std::uint32_t, int> triggers;  // By slot, since the pause or that look.
};

}  // namespace

void CheckPauseIsRespected(Sim& sim, Cluster& cluster) {
  // By paused run, and then by Reaper.
  auto& paused = sim.Make<std::map<RunId, std::map<std::string, Allowance>>>();
  cluster.storage().OnRowChange([&paused](const cassandra::RowChange& change) {
    if (change.table != kRuns || !change.after) return;
    const Run run = DecodeRun(*change.after);
    if (run.state == RunState::kPaused) {
      paused.try_emplace(run.id);
    } else {
      paused.erase(run.id);
    }
  });
  sim.OnSend([&paused](const SentMessage& message) {
    const auto* select = paused.empty() ? nullptr : message.As<cassandra::Select>();
    if (select == nullptr || select->table() != kRuns) return;
    const auto run = paused.find(NumberIn(select->partition()));
    if (run == paused.end()) return;
    Allowance& allowance = run->second[std::string(message.from)];
    if (!allowance.runner_has_looked) allowance = {.runner_has_looked = true};
  });
  cluster.OnTrigger(
      [&](const SentMessage& message, const jmx::TriggerRepair&, const Segment& segment) {
        const auto run = paused.find(segment.run);
        if (run == paused.end()) return;
        Allowance& allowance = run->second[std::string(message.from)];
        const int triggers = ++allowance.triggers[cluster.ring().SlotOf(segment.range)];
        if (triggers <= (allowance.runner_has_looked ? 1 : 2)) {
          return sim.Sometimes("exempt: a repair was on its way when its run was paused");
        }
        sim.Fail(kPauseIsRespected, Concat("run ", segment.run, " is paused, but ", message.from,
                                           " goes on to start segment ", segment.id));
      });
}

void CheckReplicasAreIdle(Sim& sim, Cluster& cluster) {
  // By Reaper and node: how many of the node's reports of being idle no trigger has relied on.
  auto& reports = sim.Make<std::map<std::pair<std::string, std::string>, int>>();
  sim.OnSend([&reports](const SentMessage& message) {
    const auto* activity = message.is_reply && message.from.starts_with("cassandra-")
                               ? message.As<jmx::Activity>()
                               : nullptr;
    if (activity == nullptr || activity->repairing() || activity->pending_compactions() > 20)
      return;
    ++reports[{std::string(message.to), std::string(message.from)}];
  });
  cluster.OnTrigger(
      [&](const SentMessage& message, const jmx::TriggerRepair&, const Segment& segment) {
        const auto fail = [&](const std::string& but) {
          sim.Fail(kReplicasAreIdle, Concat(message.from, " triggers segment ", segment.id, " on ",
                                            message.to, ", ", but));
        };
        const std::vector<std::string> replicas = cluster.ReplicasOf(segment);
        if (std::ranges::count(replicas, message.to) == 0) return fail("which is no replica of it");
        for (const std::string& replica : replicas) {
          if (--reports[{std::string(message.from), replica}] >= 0) continue;
          return fail(Concat("but ", replica, " has not said that it is idle"));
        }
      });
}

}  // namespace detsim::repair
