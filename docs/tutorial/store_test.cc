#include <chrono>
#include <optional>
#include <string>

#include "client.h"
#include "detsim/generator.h"
#include "detsim/gtest.h"
#include "detsim/linearizability.h"
#include "server.h"
#include "workload.pb.h"

namespace kv {
namespace {

using detsim::Concat;
using detsim::Env;
using std::chrono::milliseconds;
using std::chrono::seconds;

// What the store must look like from outside: one string for each key.
struct StoreModel {
  using State = std::string;
  struct Input {
    std::string key;
    std::optional<std::string> append = {};  // Otherwise a get.
  };
  using Output = std::string;

  bool Step(State& state, const Input& input, const Output* output) const {
    if (input.append) state += *input.append;
    return input.append || output == nullptr || *output == state;
  }
  std::string Key(const Input& input) const { return input.key; }
  std::string Describe(const Input& input, const Output* output) const {
    if (input.append) return Concat("append '", *input.append, "' to ", input.key);
    return Concat("get ", input.key, output != nullptr ? Concat(" saw '", *output, "'") : "");
  }
};

std::string KeyOf(const Op& op) { return op.second_key() ? "y" : "x"; }

detsim::WorkloadSource AppendsAndGets() {
  const rc::Gen<Op> any_op = rc::gen::exec([] {
    Op op;
    op.set_append(*rc::gen::arbitrary<bool>());
    op.set_second_key(*rc::gen::arbitrary<bool>());
    op.set_start_ms(*rc::gen::inRange(0, 200));
    return op;
  });
  return detsim::WorkloadGenerator<detsim::NoSetup, Op>()
      .Add(1, any_op)
      .Length(1, 8)
      .Describe([](const Op& op) {
        return Concat(op.append() ? "append to " : "get ", KeyOf(op), " at ", op.start_ms(), "ms");
      })
      .Build();
}

class Store : public testing::Test {
 protected:
  void AddCluster(detsim::Sim& sim, const detsim::Workload& workload) {
    sim.AddNode("primary", [&](Env& env) { ADD_FAILURE() << RunPrimary(env, cluster_); });
    sim.AddNode("backup", [&](Env& env) { ADD_FAILURE() << RunBackup(env, cluster_); });
    sim.AddClient("client", [&](Env& env) { PerformAll(env, workload); });
    sim.AddFinalClient("reader", [&](Env& env) {
      for (const char* key : {"x", "y"}) Perform(env, "reader", {key});
      const absl::Status verdict = history_.Check().status();
      if (!verdict.ok()) sim.Fail("linearizable", Concat(verdict.message()));
    });
  }

 private:
  // A task that is named after its operation keeps its faults while others are shrunk away.
  void PerformAll(Env& env, const detsim::Workload& workload) {
    detsim::TaskGroup tasks(env);
    for (const detsim::Operation& operation : workload.operations) {
      const std::string name = Concat("op-", operation.id);
      tasks.Spawn(name, [&, name, &op = operation.As<Op>()] {
        ASSERT_TRUE(env.Sleep(milliseconds(op.start_ms())).ok());
        StoreModel::Input input = {KeyOf(op)};
        if (op.append()) input.append = Concat("[", operation.id, "]");
        Perform(env, name, input);
      });
    }
    EXPECT_TRUE(tasks.Join().ok());
  }

  void Perform(Env& env, const std::string& caller, const StoreModel::Input& input) {
    const Client client(env, cluster_);
    const std::size_t call = history_.Call(caller, input);
    if (input.append) {
      ASSERT_TRUE(client.Append(input.key, *input.append).ok());
      history_.Return(call, "");
    } else {
      history_.Return(call, client.Get(input.key).value());
    }
  }

  const Cluster cluster_ = {.primary = {"primary", 7401}, .backup = {"backup", 7402}};
  detsim::History<StoreModel> history_;
};

detsim::Faults BadNetwork() {
  return (detsim::MessageLoss() | detsim::Delays() | detsim::Partitions()).UpTo(seconds(5));
}

DETSIM_PROPERTY_F(Store, SurvivesABadNetwork, AppendsAndGets()) {
  AddCluster(sim, workload);
  sim.Allow(BadNetwork());
}

DETSIM_PROPERTY_F(Store, SurvivesPowerLoss, AppendsAndGets()) {
  AddCluster(sim, workload);
  sim.Allow(BadNetwork() | (detsim::Crashes() | detsim::PowerLosses()).UpTo(seconds(5)));
}

}  // namespace
}  // namespace kv
