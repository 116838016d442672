// The scenario two-phase-commit: its variants, workload, checks and faults.

#include "detsim/commit/commit.h"

#include <chrono>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "detsim/protocols/scenarios.h"
#include "detsim/protocols/workload.pb.h"
#include "detsim/scenarios/describe.h"
#include "detsim/scenarios/draw.h"
#include "detsim/scenarios/perform.h"
#include "detsim/scenarios/variant_table.h"

namespace detsim::commit {
namespace {

using protocols::BankCall;
using protocols::BankSetup;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr std::uint32_t kLongestGapMs = 600;
constexpr std::size_t kMaxTransfers = 60;  // Each has a bit of the balances.
constexpr const char* kAtomic = "atomic";

NamedBehaviour<Behaviour> Without(const char* name, const char* summary,
                                  bool Behaviour::* protection) {
  NamedBehaviour<Behaviour> faulty{{name, "constructed", {kAtomic}, summary}, {}};
  faulty.behaviour.*protection = false;
  return faulty;
}

const VariantTable<Behaviour>& Variants() {
  static const VariantTable<Behaviour> kTable = {
      {{"fixed", "reference", {}, "Two-phase commit with presumed abort"}, {}},
      Without("silence-is-yes", "A vote that times out counts as yes", &Behaviour::silence_is_no),
      Without("aborts-in-doubt", "A shard that cannot reach the coordinator aborts",
              &Behaviour::wait_in_doubt),
      Without("locks-not-recovered", "A restart forgets the transaction that is in doubt",
              &Behaviour::recover_locks),
      Without("forgets-early", "The coordinator sends a commit once, and forgets it",
              &Behaviour::remember_until_acked),
      Without("any-decision-unlocks", "A decision settles whichever transaction holds the lock",
              &Behaviour::match_decision_to_lock),
      Without("unsynced-vote", "A vote is sent before it is durable", &Behaviour::sync_votes),
      Without("unsynced-decision", "A commit is announced before it is durable",
              &Behaviour::sync_decisions),
      Without("unsynced-ack", "A commit is acknowledged before it is durable",
              &Behaviour::sync_before_ack),
      Without("tells-then-logs", "A commit is announced while it is being logged",
              &Behaviour::log_before_telling),
      Without("undecided-is-aborted", "An inquiry that comes before the decision is told abort",
              &Behaviour::admit_undecided),
      Without("late-prepare", "A transaction that has been settled is prepared again",
              &Behaviour::refuse_late_prepares),
      Without("reused-numbers", "Transactions are numbered from 1 in each life",
              &Behaviour::number_by_life),
      Without("failed-sync-ignored", "A shard goes on after a sync has failed",
              &Behaviour::exit_on_failed_sync),
  };
  return kTable;
}

std::uint32_t ShardsIn(const BankSetup& setup) { return setup.three_shards() ? 3 : 2; }
std::uint32_t CoordinatorsIn(const BankSetup& setup) { return setup.two_coordinators() ? 2 : 1; }

BankSetup DrawSetup(Dice& dice, const Parameters& /*parameters*/) {
  BankSetup setup;
  setup.set_three_shards(dice.OneIn(2));
  setup.set_two_coordinators(dice.OneIn(2));
  return setup;
}

BankCall DrawCall(Dice& dice, const BankSetup& setup) {
  BankCall call;
  call.set_delay_ms(dice.UpTo(kLongestGapMs));
  call.set_coordinator(dice.Below(CoordinatorsIn(setup)));
  call.set_audits(dice.OneIn(4));
  call.set_shard(dice.Below(ShardsIn(setup)));
  return call;
}

WorkloadSource Workloads() {
  return WorkloadGenerator<BankSetup, BankCall>()
      .Setup(DrawnBy(DrawSetup))
      .Add(1, DrawnBy(DrawCall))
      .Length(4, 16)
      .Require([](const BankSetup& setup, const BankCall& call) {
        return call.coordinator() < CoordinatorsIn(setup) && call.shard() < ShardsIn(setup);
      })
      .DescribeSetup([](const BankSetup& setup) {
        return Concat(Counted(ShardsIn(setup), "shard"), ", ",
                      Counted(CoordinatorsIn(setup), "coordinator"));
      })
      .Describe([](const BankCall& call) {
        return Concat("after ", milliseconds(call.delay_ms()), ", on coordinator-",
                      call.coordinator() + 1, ": ",
                      call.audits() ? "audit" : Concat("transfer from shard-", call.shard() + 1));
      })
      .Build();
}

// The bank's customer, who checks what it is told. The nth transfer moves 2^n, so that the balances
// show which transfers took effect.
class Customer {
 public:
  Customer(Sim& sim, const Config& config) : sim_(sim), config_(config) {}

  void Perform(Env& env, const BankCall& call) {
    if (call.audits() || transfers_.size() == kMaxTransfers) {
      Audit(env, call.coordinator());
      return;
    }
    const std::size_t n = transfers_.size();
    transfers_.push_back({.from = call.shard()});
    Transaction transaction;
    AddChange(transaction, call.shard(), -(std::int64_t{1} << n));
    AddChange(transaction, NextShard(call.shard()), std::int64_t{1} << n);
    const absl::StatusOr<Result> result = Submit(env, call.coordinator(), transaction);
    if (result.ok()) transfers_[n].committed = result->committed();
  }

  // Once no transfer is open. Locks that are never freed keep it trying, up to the step limit.
  void CloseBooks(Env& env) {
    std::vector<std::int64_t> balances;
    while ((balances = Audit(env, 0)).empty()) env.Sleep(config_.patience).IgnoreError();
    for (std::size_t n = 0; n < transfers_.size(); ++n) {
      const Transfer& transfer = transfers_[n];
      const std::int64_t amount = std::int64_t{1} << n;
      const bool paid = (balances[transfer.from] & amount) != 0;
      if (paid != transfer.committed.value_or(paid)) {
        Fail(Concat("the transfer of ", amount,
                    paid ? " aborted, but was" : " committed, but was not", " paid"));
      }
      balances[transfer.from] += paid ? amount : 0;
      balances[NextShard(transfer.from)] -= paid ? amount : 0;
    }
    if (balances != std::vector<std::int64_t>(balances.size())) {
      Fail(Concat("no transfers explain the amounts ", absl::StrJoin(balances, ", ")));
    }
  }

 private:
  struct Transfer {
    std::uint32_t from;
    std::optional<bool> committed = {};  // Empty if there was no answer.
  };

  static void AddChange(Transaction& transaction, std::uint32_t shard, std::int64_t amount) {
    Change& change = *transaction.add_changes();
    change.set_shard(shard);
    change.set_amount(amount);
  }

  std::uint32_t NextShard(std::uint32_t shard) const {
    return (shard + 1) % static_cast<std::uint32_t>(config_.shards.size());
  }

  absl::StatusOr<Result> Submit(Env& env, std::uint32_t coordinator,
                                const Transaction& transaction) const {
    return RpcClient(env, config_.coordinators[coordinator], kPort)
        .Call(kTransact, transaction, {.timeout = 3 * config_.call_timeout});
  }

  // Empty unless it committed.
  std::vector<std::int64_t> Audit(Env& env, std::uint32_t coordinator) {
    Transaction transaction;
    for (std::uint32_t shard = 0; shard < config_.shards.size(); ++shard)
      AddChange(transaction, shard, 0);
    const Result result = Submit(env, coordinator, transaction).value_or(Result());
    std::vector<std::int64_t> balances(result.balances().begin(), result.balances().end());
    if (std::reduce(balances.begin(), balances.end()) != 0) {
      Fail(Concat("the balances ", absl::StrJoin(balances, ", "), " do not add up to 0"));
    }
    return balances;
  }

  void Fail(const std::string& message) { sim_.Fail(kAtomic, message); }

  Sim& sim_;
  const Config& config_;
  std::vector<Transfer> transfers_;
};

void BuildRun(Sim& sim, const RunInput& input) {
  const auto& setup = input.workload.SetupAs<BankSetup>();
  auto& config = sim.Make<Config>();
  config.behaviour = BehaviourIn(Variants(), input.variant);
  config.call_timeout = milliseconds(input.parameters.Get("call_timeout_ms"));
  config.patience = milliseconds(input.parameters.Get("patience_ms"));
  const auto add_server = [&](const std::string& name, auto run) {
    const auto serve = [run](Env& env) { env.Log(Severity::kError, run(env)); };
    sim.AddNode(name, serve, {.restart_on_return = true});
  };
  for (std::uint32_t i = 0; i < ShardsIn(setup); ++i) {
    add_server(config.shards.emplace_back(Concat("shard-", i + 1)),
               [&config](Env& env) { return RunShard(env, config); });
  }
  for (std::uint32_t i = 0; i < CoordinatorsIn(setup); ++i) {
    add_server(config.coordinators.emplace_back(Concat("coordinator-", i + 1)),
               [&config, i](Env& env) { return RunCoordinator(env, config, i); });
  }
  auto& customer = sim.Make<Customer>(sim, config);
  sim.AddClient("customer", [&customer, &workload = input.workload](Env& env) {
    PerformInTasks<BankCall>(env, workload, [&](const Operation& operation) {
      customer.Perform(env, operation.As<BankCall>());
    });
  });
  sim.AddFinalClient("auditor", [&customer](Env& env) { customer.CloseBooks(env); });
  sim.SetStepLimit(100'000);

  // The customer's calls are not duplicated, since each would be a transaction of its own.
  sim.Allow((MessageLoss() | Duplicates("shard-*") | Delays() | Partitions() | OneWayPartitions() |
             Crashes() | PowerLosses() | Pauses() | Stalls() | SyncFailures())
                .UpTo(seconds(3)));
  if (input.parameters.Get("nemesis") != 0) {
    sim.Allow((Isolation() | PowerLosses()).UpTo(seconds(3)).After("voted").After("decided"));
  }
}

}  // namespace

Scenario TwoPhaseCommitScenario() {
  return {.name = "two-phase-commit",
          .summary = "Transfers between sharded accounts, by two-phase commit with presumed abort",
          .variants = VariantsIn(Variants()),
          .parameters = {{"nemesis", "Whether faults are also aimed at milestones", 0, 0, 1},
                         {"call_timeout_ms", "How long a server waits for another", 300, 100, 2000},
                         {"patience_ms", "How long a shard is in doubt before it asks", 500, 100,
                          2000}},
          .workload = Workloads(),
          .build = BuildRun};
}

}  // namespace detsim::commit
