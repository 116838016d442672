// What streams do under faults. What they do on any back end is in the conformance suite.

#include "detsim/internal/keys.h"
#include "support.h"

namespace detsim {
namespace {

// What one connection brought.
struct Received {
  std::string bytes;
  absl::Status end = absl::UnknownError("still reading");
};

NodeMain StreamSink(Received& received) {
  return [&](Env& env) {
    Listener listener = *env.Listen(kPort);
    Stream stream = *listener.Accept();
    received.end = stream.ReadExactly(received.bytes, SIZE_MAX);
  };
}

// Writes "1", "2" and "3" a little apart, and closes.
void WriteThreePieces(Env& env) {
  Stream stream = *env.Connect("server", kPort);
  for (const char* piece : {"1", "2", "3"}) {
    EXPECT_TRUE(stream.Write(piece).ok());
    Nap(env, 10ms);
  }
}

// Connects, says hello and waits to read. Gives how the read ended.
NodeMain Caller(absl::Status& status) {
  return [&status](Env& env) {
    Stream stream = *env.Connect("server", kPort);
    EXPECT_TRUE(stream.Write("hello").ok());
    std::string reply;
    status = stream.ReadExactly(reply, 1, 1h);
  };
}

TEST(Streams, StayWholeAndInOrderWhicheverSegmentIsLostLateOrCutOff) {
  constexpr int kSegments = 6;
  for (const Kind kind : {Kind::kDrop, Kind::kDelay, Kind::kPartition, Kind::kOneWayPartition}) {
    for (int nth = 1; nth <= kSegments; ++nth) {
      OneFault fault({kind, kind == Kind::kDrop ? 0 : Nanoseconds(5s)}, nth);
      Sim sim(fault.controls());
      Received received;
      sim.AddNode("server", StreamSink(received));
      sim.AddNode("client", WriteThreePieces);
      sim.Allow(MessageLoss() | Delays() | Partitions() | OneWayPartitions());
      EXPECT_TRUE(Passes(sim.Run()));
      EXPECT_EQ(*internal::ParseKey(fault.deviation), fault.key);
      EXPECT_EQ(received.bytes, "123") << fault.deviation.description();
      EXPECT_TRUE(absl::IsOutOfRange(received.end)) << fault.deviation.description();
    }
  }
}

TEST(Streams, FailAfterAPrefixInALongPartition) {
  Sim sim;
  Received received;
  absl::Status status;
  sim.AddNode("server", StreamSink(received));
  sim.AddClient("client", [&](Env& env) {
    Stream stream = *env.Connect("server", kPort);
    EXPECT_TRUE(stream.Write("before").ok());
    Nap(env, 2s);
    EXPECT_TRUE(stream.Write("after").ok());
    std::string reply;
    status = stream.ReadExactly(reply, 1);
  });
  sim.RunFor(1s);
  sim.Partition("client", "server");
  sim.RunFor(15min);
  EXPECT_TRUE(status.ok());
  sim.RunFor(1min);
  EXPECT_TRUE(absl::IsUnavailable(status)) << status;
  EXPECT_EQ(received.bytes, "before");
}

TEST(Streams, GiveUpConnectingIfTheAcceptanceNeverComes) {
  Sim sim;
  Received received;
  sim.AddNode("server", StreamSink(received));
  sim.AddClient("client", [&](Env& env) {
    EXPECT_TRUE(absl::IsUnavailable(env.Connect("server", kPort).status()));
    EXPECT_EQ(sim.Now(), 127s);
  });
  sim.Hold({.from = "server"});
  EXPECT_TRUE(Passes(sim.Run()));
}

TEST(Streams, ConnectAgainIfThePowerFailsBeforeTheAcceptanceGetsThrough) {
  OneFault fault({Kind::kDrop}, /*nth=*/2);
  Sim sim(fault.controls());
  Received received;
  Node server = sim.AddNode("server", StreamSink(received));
  sim.AddClient("client", WriteThreePieces);
  sim.Allow(MessageLoss());
  sim.RunFor(100ms);
  server.PowerOff();
  server.Restart();
  sim.RunFor(2s);
  EXPECT_EQ(received.bytes, "123");
}

TEST(Streams, AreResetByACrash) {
  Sim sim;
  Received received;
  absl::Status status;
  Node server = sim.AddNode("server", StreamSink(received));
  sim.AddClient("client", Caller(status));
  sim.RunFor(1s);
  server.Crash();
  sim.RunFor(10ms);
  EXPECT_TRUE(absl::IsUnavailable(status)) << status;
}

TEST(Streams, OfAKilledProcessCanAlsoEndCleanly) {
  OneFault fault({Kind::kChoice, 1});
  Sim sim(fault.controls());
  Received received;
  absl::Status status;
  Node server = sim.AddNode("server", StreamSink(received));
  sim.AddClient("client", Caller(status));
  sim.RunFor(1s);
  server.Crash();
  sim.RunFor(10ms);
  EXPECT_TRUE(absl::IsOutOfRange(status)) << status;
  EXPECT_EQ(*internal::ParseKey(fault.deviation), fault.key);
}

TEST(Streams, AreHalfOpenAfterAPowerLossUntilSomethingIsWritten) {
  Sim sim;
  Received received;
  Node server = sim.AddNode("server", StreamSink(received));
  sim.AddClient("client", [&](Env& env) {
    Stream stream = *env.Connect("server", kPort);
    server.PowerOff();
    EXPECT_TRUE(absl::IsDeadlineExceeded(env.Connect("server", kPort, 1min).status()));
    server.Restart();
    std::string reply;
    EXPECT_TRUE(absl::IsDeadlineExceeded(stream.ReadExactly(reply, 1, 24h)));
    EXPECT_TRUE(stream.Write("anyone?").ok());
    EXPECT_TRUE(absl::IsUnavailable(stream.ReadExactly(reply, 1, 1s)));
  });
  EXPECT_TRUE(Passes(sim.Run()));
}

TEST(Streams, FailAWriterThatWaitsForRoomWhenTheReaderLosesPower) {
  Sim sim;
  absl::Status status;
  Node server = sim.AddNode("server", [](Env& env) {
    const Listener listener = *env.Listen(kPort);
    Nap(env, 24h);
  });
  sim.AddClient("client", [&](Env& env) {
    status = env.Connect("server", kPort)->Write(std::string(1 << 20, 'x'));
  });
  sim.RunFor(1s);
  server.PowerOff();
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_TRUE(absl::IsUnavailable(status)) << status;
}

TEST(Streams, SplitAReadOrAWriteWhereTheSearchSays) {
  for (const auto& [nth, action] :
       {std::pair(1, "client/main's write"), {2, "server/main's read"}}) {
    OneFault fault({Kind::kSplit, 2}, nth);
    Sim sim(fault.controls());
    std::size_t count = 0;
    sim.AddNode("server", [&](Env& env) {
      char buffer[16];
      count = *env.Listen(kPort)->Accept()->ReadSome(buffer);
    });
    sim.AddNode("client", [](Env& env) {
      EXPECT_TRUE(env.Connect("server", kPort)->WriteSome("hello").ok());
    });
    EXPECT_TRUE(Passes(sim.Run()));
    EXPECT_EQ(count, 2);
    EXPECT_THAT(fault.deviation.description(), HasSubstr(Concat(action, " of 5 bytes after 2")));
  }
}

TEST(Streams, HaveHandlersThatAreKnownByTheirConnection) {
  OneFault fault({Kind::kDrop}, 3);
  Sim sim(fault.controls());
  sim.AddNode("server", [](Env& env) {
    const auto greet = [&](Stream& stream) {
      Nap(env, 1s);
      EXPECT_TRUE(stream.Write("hi", kForever, {.label = "greet"}).ok());
    };
    env.Listen(kPort)->Serve(greet).IgnoreError();
  });
  sim.AddClient("client", [](Env& env) {
    std::string greeting;
    EXPECT_TRUE(env.Connect("server", kPort)->ReadExactly(greeting, 2).ok());
  });
  sim.Allow(MessageLoss());
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_EQ(fault.deviation.task(), "client/send:connect/handler");
  EXPECT_EQ(fault.deviation.description(), "dropped  server -> client  \"hi\"  (greet)");
}

}  // namespace
}  // namespace detsim
