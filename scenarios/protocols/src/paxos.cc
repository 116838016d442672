// The scenario multi-paxos: its variants, workload, checks and faults.

#include "detsim/paxos/paxos.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "detsim/protocols/scenarios.h"
#include "detsim/protocols/workload.pb.h"
#include "detsim/scenarios/draw.h"
#include "detsim/scenarios/variant_table.h"

namespace detsim::paxos {
namespace {

using protocols::CounterCall;
using protocols::PaxosSetup;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr std::uint32_t kClients = 3;
constexpr std::uint32_t kLongestPauseMs = 500;
constexpr const char* kAgreement = "agreement";
constexpr const char* kFreshReads = "fresh-reads";
constexpr const char* kCountedOnce = "counted-once";

// Replicas that disagree can go on to break the other invariants.
NamedBehaviour<Behaviour> Without(const char* name, const char* invariant, const char* summary,
                                  bool Behaviour::* protection) {
  NamedBehaviour<Behaviour> faulty{{name, "constructed", {invariant}, summary}, {}};
  faulty.behaviour.*protection = false;
  if (faulty.variant.breaks[0] == kAgreement)
    faulty.variant.breaks = {kAgreement, kFreshReads, kCountedOnce};
  return faulty;
}

const VariantTable<Behaviour>& Variants() {
  static const VariantTable<Behaviour> kTable = {
      {{"fixed", "reference", {}, "Multi-Paxos with a synced journal, sessions and leases"}, {}},
      Without("repeated-command", kCountedOnce, "A command that is in two slots is applied twice",
              &Behaviour::skip_repeated_commands),
      Without("old-ballot-accepted", kAgreement, "An acceptor takes values from a deposed leader",
              &Behaviour::refuse_old_ballots),
      Without("learns-any-value", kAgreement,
              "A follower applies what an earlier leader left in a chosen slot",
              &Behaviour::learn_only_leaders_values),
      Without("first-value-adopted", kAgreement,
              "A new leader keeps the first value that it hears of",
              &Behaviour::adopt_highest_ballot),
      Without("unsynced-accept", kAgreement,
              "An accepted value is acknowledged before it is durable", &Behaviour::sync_accepts),
      Without("unsynced-promise", kAgreement, "A promise is sent before it is durable",
              &Behaviour::sync_promises),
      Without("failed-sync-ignored", kAgreement, "An acceptor goes on after a sync has failed",
              &Behaviour::exit_on_failed_sync),
      Without("promise-not-raised", kAgreement, "Accepting a ballot does not rule out lower ones",
              &Behaviour::accepting_raises_promise),
      Without("promise-counted-twice", kAgreement, "A duplicated promise counts as two",
              &Behaviour::count_each_promise_once),
      Without("stale-promise", kAgreement,
              "A promise counts for a later ballot of the same candidate",
              &Behaviour::match_promise_to_ballot),
      Without("read-without-lease", kFreshReads, "Whoever believes that it leads serves reads",
              &Behaviour::read_needs_lease),
      Without("read-before-recovery", kFreshReads,
              "A new leader serves reads before it has caught up",
              &Behaviour::read_waits_for_recovery),
      Without("lease-by-wall-clock", kFreshReads,
              "A leader times its lease by a clock that can jump",
              &Behaviour::lease_by_monotonic_clock),
  };
  return kTable;
}

PaxosSetup DrawSetup(Dice& dice, const Parameters& /*parameters*/) {
  PaxosSetup setup;
  setup.set_five_replicas(dice.OneIn(4));
  return setup;
}

// The first client mostly writes and the last mostly reads.
CounterCall DrawCall(Dice& dice, const PaxosSetup& /*setup*/) {
  CounterCall call;
  call.set_client(dice.Below(kClients));
  call.set_delay_ms(dice.UpTo(kLongestPauseMs));
  call.set_increments(dice.Below(kClients + 1) > call.client());
  return call;
}

WorkloadSource Workloads() {
  return WorkloadGenerator<PaxosSetup, CounterCall>()
      .Setup(DrawnBy(DrawSetup))
      .Add(1, DrawnBy(DrawCall))
      .Length(20, 50)
      .Require([](const PaxosSetup&, const CounterCall& call) { return call.client() < kClients; })
      .DescribeSetup(
          [](const PaxosSetup& it) { return it.five_replicas() ? "5 replicas" : "3 replicas"; })
      .Describe([](const CounterCall& call) {
        return Concat("client-", call.client() + 1, call.increments() ? " increments" : " reads",
                      " after ", milliseconds(call.delay_ms()));
      })
      .Build();
}

// Sees what the replicas apply, and what the clients are told.
class Checker {
 public:
  explicit Checker(Sim& sim) : sim_(sim) {}

  void OnApply(std::string_view replica, std::uint32_t slot, const Command& command) {
    const std::pair value(command.client(), command.sequence());
    const auto& first = chosen_.try_emplace(slot, value).first->second;
    if (first == value) return;
    sim_.Fail(kAgreement, Concat("slot ", slot, " was ", Words(first), ", but ", replica,
                                 " applied ", Words(value)));
  }

  void Call(Client& client, bool increments) {
    const std::uint64_t least = highest_seen_ + (increments ? 1 : 0);
    if (increments) ++increments_begun_;
    const std::uint64_t seen = (increments ? client.Increment() : client.Read()).value();
    if (seen < least) {
      sim_.Fail(kFreshReads, Concat("the counter had reached ", least, ", but a call saw ", seen));
    }
    if (seen > increments_begun_) {
      sim_.Fail(kCountedOnce,
                Concat("the counter is ", seen, " after ", increments_begun_, " increments"));
    }
    highest_seen_ = std::max(highest_seen_, seen);
  }

 private:
  using Value = std::pair<std::uint32_t, std::uint32_t>;

  static std::string Words(const Value& value) {
    return value.first == 0 ? "a no-op" : Concat("call ", value.second, " of client-", value.first);
  }

  Sim& sim_;
  std::map<std::uint32_t, Value> chosen_;
  std::uint64_t increments_begun_ = 0;
  std::uint64_t highest_seen_ = 0;
};

void AddClients(Sim& sim, const Config& config, Checker& checker, const Workload& workload) {
  for (std::uint32_t id = 1; id <= kClients; ++id) {
    sim.AddClient(Concat("client-", id), [&, id](Env& env) {
      Client client(env, config, id);
      for (const Operation& operation : workload.operations) {
        const auto& call = operation.As<CounterCall>();
        if (call.client() + 1 != id) continue;
        const auto perform = [&] {
          env.Sleep(milliseconds(call.delay_ms()), "pause").IgnoreError();
          checker.Call(client, call.increments());
        };
        env.Spawn(Concat("op-", operation.id), perform).Join().IgnoreError();
      }
    });
  }
  // A cluster that never recovers leaves this one retrying, up to the step limit.
  sim.AddFinalClient("last-client", [&](Env& env) {
    Client client(env, config, kClients + 1);
    checker.Call(client, /*increments=*/true);
  });
  sim.SetStepLimit(100'000);
}

void BuildRun(Sim& sim, const RunInput& input) {
  auto& config = sim.Make<Config>();
  config.behaviour = BehaviourIn(Variants(), input.variant);
  config.heartbeat = milliseconds(input.parameters.Get("heartbeat_ms"));
  config.lease = milliseconds(input.parameters.Get("lease_ms"));
  const std::uint32_t count = input.workload.SetupAs<PaxosSetup>().five_replicas() ? 5 : 3;
  auto& checker = sim.Make<Checker>(sim);
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto serve = [&, i](Env& env) {
      const Listener listener = [&](std::uint32_t slot, const Command& command) {
        checker.OnApply(env.node_name(), slot, command);
      };
      const absl::Status status = RunReplica(env, config, i, listener);
      env.Log(Severity::kError, status);
    };
    sim.AddNode(config.replicas.emplace_back(Concat("s", i + 1)), serve,
                {.restart_on_return = true});
  }
  AddClients(sim, config, checker, input.workload);

  sim.Allow((MessageLoss() | Duplicates() | Delays() | Partitions() | OneWayPartitions() |
             Crashes() | PowerLosses() | Pauses("s*") | SyncFailures() | ClockJumps("s*") |
             ClockDrift("s*", 100'000))
                .UpTo(seconds(3)));
  if (input.parameters.Get("nemesis") != 0) {
    sim.Allow((Isolation() | ClockJumps()).UpTo(seconds(3)).After("proposed"));
    sim.Allow((PowerLosses() | Delays() | Duplicates()).UpTo(seconds(3)).After("promised"));
  }
  sim.HealAfter(seconds(8));
}

}  // namespace

Scenario MultiPaxosScenario() {
  return {
      .name = "multi-paxos",
      .summary = "A counter replicated with Multi-Paxos, whose leader reads under a lease",
      .variants = VariantsIn(Variants()),
      .parameters = {{"nemesis", "Whether faults are also aimed at milestones", 0, 0, 1},
                     {"heartbeat_ms", "How often a leader sends", 150, 50, 250},
                     {"lease_ms", "The lease, and the shortest election timeout", 500, 400, 2000}},
      .workload = Workloads(),
      .build = BuildRun};
}

}  // namespace detsim::paxos
