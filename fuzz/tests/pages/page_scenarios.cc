// The runs whose pages the browser tests in reports/tests/ open.

#include <google/protobuf/wrappers.pb.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <utility>

#include "detsim/rpc.h"
#include "detsim/scenario.h"

namespace detsim {
namespace {

using google::protobuf::StringValue;
using std::chrono::seconds;

constexpr std::uint16_t kStorePort = 7;
constexpr Method<StringValue, StringValue> kEcho = {"echo"};
constexpr OneWay<StringValue> kCommit = {"commit"};
// A story of this many calls has no random faults, and always fails.
constexpr std::int64_t kLongStory = 1000;
constexpr char kMarkup[] = "</script><img src=x onerror=alert(1)><!--<script>@data@'\"&amp;\\";

StringValue Text(const std::string& text) {
  StringValue value;
  value.set_value(text);
  return value;
}

struct Story {
  std::string suffix;  // Of every name and text.
  std::int64_t calls = 0;
  bool aborts = false;
  bool committed = false;
};

void ServeStore(Env& env, Story& story) {
  RpcServer server(env, kStorePort);
  server.Handle(kEcho, [](const StringValue& request, StringValue& reply) {
    reply.set_value("echo of " + request.value());
    return absl::OkStatus();
  });
  server.Handle(kCommit, [&](const StringValue&) { story.committed = true; });
  server.Run().IgnoreError();
}

// Makes its calls, and then a commit that nobody acknowledges.
void RunWriter(Env& env, Sim& sim, const Story& story) {
  const RpcClient store(env, "store" + story.suffix, kStorePort);
  for (std::int64_t call = 1; call <= story.calls; ++call) {
    store.Call(kEcho, Text(Concat("call-", call, ".", story.suffix)), {.timeout = seconds(1)})
        .IgnoreError();
    if (call != story.calls / 2) continue;
    sim.node("bystander").Crash();
    sim.Partition("bystander", "writer*");
    env.Log(Severity::kInfo, "half way", story.suffix, story.suffix.empty() ? "" : "\xff\x01");
    env.Sleep(seconds(1)).IgnoreError();
    sim.Reconnect();
    sim.node("bystander").Restart();
  }
  store.Send(kCommit, Text("all" + story.suffix)).IgnoreError();
  env.Sleep(seconds(2)).IgnoreError();
  env.Sometimes(Label::Intern("commit arrives" + story.suffix), story.committed);
  if (story.aborts) std::abort();
  if (story.committed && story.calls < kLongStory) return;
  sim.Fail("commit-arrives" + story.suffix,
           "the store never heard what followed call-9" + story.suffix);
}

void BuildStory(Sim& sim, const RunInput& input) {
  Story& story = sim.Make<Story>();
  story.suffix = input.variant == "markup" ? kMarkup : "";
  story.calls = input.parameters.Get("calls");
  story.aborts = input.variant == "aborts";
  sim.AddNode("store" + story.suffix, [&](Env& env) { ServeStore(env, story); });
  sim.AddNode("bystander", [](Env& env) { env.Log(Severity::kInfo, "standing by"); });
  sim.AddClient("writer", [&](Env& env) { RunWriter(env, sim, story); });
  sim.SetStepLimit(10'000'000);
  if (story.calls < kLongStory) sim.Allow(MessageLoss());
}

const RegisterScenario kStory({
    .name = "story",
    .summary = "a writer whose commit may be lost",
    .variants = {{"plain", "constructed"}, {"markup", "constructed"}, {"aborts", "constructed"}},
    .parameters = {{"calls", "how many calls come before the commit", 30, 2, 1'000'000}},
    .sometimes = {"pigs fly"},
    .build = BuildStory,
});

// A writer's first value is held up until its second has been stored. Around them, `idlers` nodes
// each send a ping, and the clock runs to six digits.
void BuildOvertaken(Sim& sim, const RunInput& input) {
  std::string& stored = sim.Make<std::string>();
  sim.AddNode("store", [&](Env& env) {
    RpcServer server(env, kStorePort);
    server.Handle(kEcho, [&](const StringValue& request, StringValue& reply) {
      if (request.value() != "ping") reply.set_value(std::exchange(stored, request.value()));
      return absl::OkStatus();
    });
    server.Run().IgnoreError();
  });
  for (std::int64_t i = 1; i <= input.parameters.Get("idlers"); ++i) {
    sim.AddNode(Concat("idler-", i), [](Env& env) {
      RpcClient(env, "store", kStorePort).Call(kEcho, Text("ping")).IgnoreError();
    });
  }
  sim.AddClient("writer", [&](Env& env) {
    env.Sleep(seconds(123'456)).IgnoreError();
    const RpcClient store(env, "store", kStorePort);
    store.Call(kEcho, Text("value-1"), {.timeout = seconds(1)}).IgnoreError();
    if (!store.Call(kEcho, Text("value-2"), {.timeout = seconds(1)}).ok()) return;
    env.Sleep(seconds(10)).IgnoreError();
    if (stored != "value-2") sim.Fail("last-write-wins", "the store holds " + stored);
  });
  sim.Allow(Delays("writer").UpTo(seconds(5)));
}

const RegisterScenario kOvertaken({
    .name = "overtaken",
    .summary = "a write that arrives after the next one",
    .parameters = {{"idlers", "how many other nodes there are", 11, 0, 100}},
    .build = BuildOvertaken,
});

}  // namespace
}  // namespace detsim
