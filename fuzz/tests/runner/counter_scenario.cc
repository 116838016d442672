// A small system with real bugs: a client adds amounts to a server's total, and retries.

#include <google/protobuf/wrappers.pb.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>

#include "detsim/generator.h"
#include "detsim/scenario.h"

namespace detsim {
namespace {

using Amount = google::protobuf::UInt32Value;

constexpr std::uint16_t kCounterPort = 7;

struct Ledger {
  std::uint64_t asked = 0;
  std::uint64_t total = 0;
};

// A request is "ID AMOUNT".
void ServeCounter(Env& env, bool deduplicate, Ledger& ledger) {
  Socket socket = env.Bind(kCounterPort).value();
  std::set<std::string> seen;
  for (Datagram request; socket.Receive(request).ok();) {
    const bool is_new = seen.insert(request.payload).second;
    env.Sometimes("request came twice", !is_new);
    if (is_new || !deduplicate) {
      ledger.total += std::stoul(request.payload.substr(request.payload.find(' ')));
    }
    env.Log(Severity::kInfo, "the total is ", ledger.total);
    socket.Reply(request, "done").IgnoreError();
  }
}

void AddToCounter(Env& env, const Operation& operation, bool retry, Ledger& ledger) {
  Socket socket = env.Bind().value();
  const Address server = env.Resolve("server", kCounterPort).value();
  const std::uint32_t amount = operation.As<Amount>().value() + 1;
  ledger.asked += amount;
  Datagram reply;
  do {
    socket.Send(server, Concat(operation.id, " ", amount), {.label = "add"}).IgnoreError();
  } while (!socket.Receive(reply, std::chrono::seconds(1)).ok() && retry);
}

// Lets a test interrupt shrinking partway: a run with this many operations makes the file "held",
// and never ends.
void HoldAtLength(const Workload& workload) {
  const char* length = std::getenv("HOLD_AT_OPERATIONS");
  if (length == nullptr || Concat(workload.operations.size()) != length) return;
  std::ofstream("held") << "yes";
  while (pause() != 0) {
  }
}

void BuildCounter(Sim& sim, const RunInput& input) {
  HoldAtLength(input.workload);
  const bool both = input.variant == "two-bugs";
  const bool deduplicate = !both && input.variant != "no-dedup";
  const bool retry = !both && input.variant != "no-retry";
  Ledger& ledger = sim.Make<Ledger>();
  sim.AddNode("server", [&, deduplicate](Env& env) { ServeCounter(env, deduplicate, ledger); });
  sim.AddClient("client", [&, retry](Env& env) {
    for (const Operation& operation : input.workload.operations) {
      Task task = env.Spawn(Concat("add-", operation.id),
                            [&] { AddToCounter(env, operation, retry, ledger); });
      task.Join().IgnoreError();
    }
  });
  sim.Allow(MessageLoss() | Duplicates());
  sim.Always("counted-once", [&] {
    if (ledger.total <= ledger.asked) return absl::OkStatus();
    return absl::InternalError(Concat("the total is ", ledger.total, ", not ", ledger.asked));
  });
  sim.Eventually("none-lost", std::chrono::seconds(1), [&] {
    return ledger.total == ledger.asked ? absl::OkStatus() : absl::InternalError("an add is lost");
  });
}

rc::Gen<Amount> AmountGen() {
  return rc::gen::map(rc::gen::inRange(0U, 100U), [](std::uint32_t value) {
    Amount amount;
    amount.set_value(value);
    return amount;
  });
}

Scenario CounterScenario(std::string name, std::vector<Variant> variants,
                         std::vector<std::string> sometimes) {
  return {.name = std::move(name),
          .summary = "adds with retries",
          .variants = std::move(variants),
          .parameters = {{"operations", "the most adds", 8, 1, 1000}},
          .sometimes = std::move(sometimes),
          .workload = WorkloadGenerator<NoSetup, Amount>()
                          .Add(1, AmountGen())
                          .Length(1, "operations")
                          .Require([](const NoSetup&, const Amount& a) { return a.value() < 100; })
                          .Describe([](const Amount& a) { return Concat("add ", a.value() + 1); })
                          .Build(),
          .build = BuildCounter};
}

const RegisterScenario kCounter(
    CounterScenario("counter",
                    {{"fixed", "reference"},
                     {"no-dedup", "constructed", {"counted-once"}},
                     {"no-retry", "constructed", {"none-lost"}},
                     {"two-bugs", "constructed", {"none-lost", "counted-once"}}},
                    {"request came twice"}));

// Everything that it claims is false.
const RegisterScenario kMislabelled(CounterScenario("mislabelled",
                                                    {{"fixed", "reference"},
                                                     {"sound", "constructed", {"counted-once"}},
                                                     {"no-dedup", "reference"},
                                                     {"two-bugs", "constructed", {"absent"}}},
                                                    {"request came twice", "pigs flew"}));

}  // namespace
}  // namespace detsim
