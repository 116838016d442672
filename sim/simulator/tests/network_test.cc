#include <google/protobuf/wrappers.pb.h>

#include <map>

#include "detsim/internal/keys.h"
#include "detsim/rpc.h"

#include "support.h"

namespace detsim {
namespace {

using google::protobuf::Int64Value;

constexpr Method<Int64Value, Int64Value> kAdd{"Counter.Add"};

Int64Value NumberOf(std::int64_t value) {
  Int64Value number;
  number.set_value(value);
  return number;
}

NodeMain CounterServer(std::int64_t& total, Transport transport = Transport::kDatagrams) {
  return [&total, transport](Env& env) {
    RpcServer server(env, kPort, transport);
    server.Handle(kAdd, [&](const Int64Value& request, Int64Value& reply) {
      reply.set_value(total += request.value());
      return absl::OkStatus();
    });
    server.Run().IgnoreError();
  };
}

// Sends "1", "2" and "3" a second apart, and gives what arrives.
std::vector<std::string> ThreeMessagesWith(OneFault& fault, const Faults& allowed) {
  std::vector<std::string> received;
  Sim sim(fault.controls());
  sim.AddNode("server", Inbox(received));
  sim.AddClient("client", [](Env& env) {
    for (const char* payload : {"1", "2", "3"}) {
      SendTo(env, "server", payload);
      Nap(env, 1s);
    }
  });
  sim.Allow(allowed);
  EXPECT_TRUE(Passes(sim.Run()));
  return received;
}

TEST(Network, LosesDuplicatesDelaysAndPartitions) {
  const auto with = [](Kind kind, Duration amount) {
    OneFault fault({kind, Nanoseconds(amount)});
    return ThreeMessagesWith(fault, MessageLoss() | Duplicates() | Delays() | Partitions());
  };
  EXPECT_THAT(with(Kind::kDrop, 0s), ElementsAre("2", "3"));
  EXPECT_THAT(with(Kind::kDuplicate, 1500ms), ElementsAre("1", "2", "1", "3"));
  EXPECT_THAT(with(Kind::kDelay, 1min), ElementsAre("2", "3", "1"));
  EXPECT_THAT(with(Kind::kPartition, 1500ms), ElementsAre("3"));
}

TEST(Network, OffersOnlyTheAllowedFaults) {
  OneFault fault({Kind::kDrop});
  EXPECT_THAT(ThreeMessagesWith(fault, Delays()), ElementsAre("1", "2", "3"));
}

TEST(Network, APartitionCatchesMessagesInFlightEvenIfItEndsFirst) {
  for (const bool one_way : {false, true}) {
    Sim sim;
    std::vector<std::string> received;
    sim.AddNode("a", Inbox(received)).Spawn("send", [](Env& env) { SendTo(env, "b", "to b"); });
    sim.AddNode("b", Inbox(received)).Spawn("send", [](Env& env) { SendTo(env, "a", "to a"); });
    sim.RunFor(1ms);
    one_way ? sim.PartitionOneWay("a", "b") : sim.Partition("a", "b");
    sim.Reconnect();
    sim.Run();
    EXPECT_EQ(received, one_way ? std::vector<std::string>{"to a"} : std::vector<std::string>{});
  }
}

TEST(Rpc, ATimedOutCallCanTakeEffectLater) {
  Sim sim;
  std::int64_t total = 0;
  absl::Status status;
  sim.AddNode("server", CounterServer(total));
  sim.AddClient("client", [&](Env& env) {
    status = RpcClient(env, "server", kPort).Call(kAdd, NumberOf(5), {.timeout = 2s}).status();
  });
  MessageTrap held = sim.Hold({.label = "Counter.Add", .where = [](const SentMessage& message) {
                                 return message.As<Int64Value>()->value() == 5;
                               }});
  sim.RunFor(2s);
  EXPECT_TRUE(absl::IsDeadlineExceeded(status));
  EXPECT_EQ(total, 0);
  held.Release();
  sim.RunFor(1s);
  EXPECT_EQ(total, 5);
}

TEST(Rpc, OverStreamsOutlastsALostReplyAndReusesItsConnection) {
  OneFault fault({Kind::kDrop}, 6);
  Sim sim(fault.controls());
  std::int64_t total = 0;
  sim.AddNode("server", CounterServer(total, Transport::kStreams));
  sim.AddClient("client", [](Env& env) {
    const RpcClient client(env, "server", kPort, Transport::kStreams);
    EXPECT_EQ(client.Call(kAdd, NumberOf(1))->value(), 1);
    EXPECT_EQ(client.Call(kAdd, NumberOf(2))->value(), 3);
  });
  sim.Allow(MessageLoss());
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_EQ(fault.deviation.task(), "client/send:Counter.Add#2/handler");
  EXPECT_EQ(fault.deviation.description(),
            "dropped  server -> client  Int64Value{value: 3}  (reply to Counter.Add)");
}

TEST(Keys, AReplyIsKnownByItsRequestWhateverElseTheTaskDoes) {
  for (const bool extra_call : {false, true}) {
    OneFault fault({Kind::kDrop}, extra_call ? 6 : 4);
    Sim sim(fault.controls());
    std::int64_t total = 0;
    sim.AddNode("server", CounterServer(total));
    sim.AddClient("client", [&](Env& env) {
      Task op = env.Spawn("op/7: 100%\xff", [&] {
        const RpcClient client(env, "server", kPort);
        if (extra_call) client.Call(kAdd, NumberOf(9), {.label = "other"}).IgnoreError();
        client.Call(kAdd, NumberOf(0)).IgnoreError();
        client.Call(kAdd, NumberOf(0)).IgnoreError();
      });
      op.Join().IgnoreError();
    });
    sim.Allow(MessageLoss());
    sim.Run();
    EXPECT_EQ(fault.deviation.task(), "client/op%2f7%3a 100%25%ff/send:Counter.Add#2");
    EXPECT_EQ(fault.deviation.site(), "reply:Counter.Add");
    EXPECT_EQ(*internal::ParseKey(fault.deviation), fault.key);
    EXPECT_THAT(fault.deviation.description(), HasSubstr("dropped  server -> client  Int64Value{"));
  }
}

TEST(Keys, MalformedPathsAreRefused) {
  for (const char* path : {"", "a#0", "a#x", "a/sned:b", "a%2", "a%zz"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(internal::ParseTaskPath(path).status())) << path;
  }
}

TEST(TraceHash, CoversPayloadsButNotLogsTracingOrChecks) {
  const auto hash_of = [](std::string_view payload, bool watched) {
    OneFault recorder({Kind::kDrop});
    Sim sim(watched ? recorder.controls() : internal::Controls{});
    std::vector<std::string> received;
    sim.AddNode("server", Inbox(received));
    sim.AddClient("client", [&](Env& env) {
      if (watched) env.Log(Severity::kInfo, "sending ", payload);
      SendTo(env, "server", payload);
      Nap(env, 1s);
    });
    if (watched) sim.Always("nothing", absl::OkStatus);
    const std::uint64_t hash = sim.Run().trace_hash;
    EXPECT_EQ(recorder.events.empty(), !watched);
    return hash;
  };
  EXPECT_EQ(hash_of("a", false), hash_of("a", true));
  EXPECT_NE(hash_of("a", false), hash_of("b", false));
}

TEST(Trace, LeadsFromASpawnOrADeliveryToTheTaskThatGoesOn) {
  OneFault recorder({Kind::kDrop});
  Sim sim(recorder.controls());
  sim.AddNode("server", [](Env& env) {
    Socket socket = *env.Bind(kPort);
    socket.Serve([&](Datagram&) { env.Log(Severity::kInfo, "served"); }).IgnoreError();
  });
  sim.AddClient("client", [](Env& env) {
    const Task sender = env.Spawn("sender", [&] {
      const SendOptions options = {.object = 42, .writes = true};
      EXPECT_TRUE(env.Bind()->Send(*env.Resolve("server", kPort), "a", options).ok());
    });
    Nap(env, 1s);
  });
  ASSERT_TRUE(Passes(sim.Run()));

  std::map<proto::Event::Kind, proto::Event> last;
  for (const proto::Event& event : recorder.events) last[event.kind()] = event;
  const proto::Event& delivery = last.at(proto::Event::DELIVER);
  EXPECT_EQ(last.at(proto::Event::SPAWN).next_task_id(), last.at(proto::Event::SEND).task_id());
  EXPECT_EQ(delivery.next_task_id(), last.at(proto::Event::LOG).task_id());
  EXPECT_EQ(delivery.object(), 42U);
  EXPECT_TRUE(delivery.writes());
}

}  // namespace
}  // namespace detsim
