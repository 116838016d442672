#include "detsim/internal/sim_access.h"
#include "support.h"

namespace detsim {
namespace {

TEST(Crash, SendsAndFlushesNothingEvenFromDestructorsOrCatchAll) {
  std::vector<std::string> received;
  {
    Sim sim;
    sim.AddNode("peer", Inbox(received));
    Node node = sim.AddNode("victim", [&](Env& env) {
      const auto flush = std::make_shared<OnExit>();
      flush->action = [&] { received.emplace_back("flushed by a capture"); };
      env.Spawn("holder", [&env, flush] { env.Sleep(kForever).IgnoreError(); }).Detach();
      const OnExit goodbye{[&] { SendTo(env, "peer", "goodbye"); }};
      try {
        SendTo(env, "peer", "hello");
        env.Sleep(10s).IgnoreError();
      } catch (...) {
        SendTo(env, "peer", "caught");
      }
    });
    sim.RunFor(1s);
    node.Crash();
    sim.RunFor(1min);
    EXPECT_FALSE(node.up());
  }
  EXPECT_THAT(received, ElementsAre("hello"));
}

TEST(Crash, OfATasksOwnNodeDoesNotReturn) {
  Sim sim;
  int lives = 0;
  int returns = 0;
  sim.AddNode("server", [&](Env&) {
    if (++lives < 3) sim.node("server").Restart();
    ++returns;
  });
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_EQ(sim.node("server").life(), 3);
  EXPECT_EQ(returns, 1);
}

TEST(Restart, KeepsNoQueueOrTimerAndCanRebindAtOnce) {
  Sim sim;
  std::vector<std::string> seen;
  int lives = 0;
  Node server = sim.AddNode("server", [&](Env& env) {
    absl::StatusOr<Socket> socket = env.Bind(kPort);
    ASSERT_TRUE(socket.ok());
    if (++lives == 1) {
      Nap(env, 10s);
      seen.emplace_back("old timer");
    }
    for (Datagram datagram; socket->Receive(datagram).ok();) seen.push_back(datagram.payload);
  });
  sim.AddNode("peer", [](Env& env) {
    SendTo(env, "server", "queued");
    Nap(env, 1s);
    SendTo(env, "server", "on the wire");
  });
  sim.RunFor(1001ms);
  server.Restart();
  sim.RunFor(1min);
  EXPECT_THAT(seen, ElementsAre("on the wire"));
}

TEST(Pause, HoldsTasksAndQueuesMessagesWhileClocksGoOn) {
  Sim sim;
  std::vector<std::string> received;
  Node server = sim.AddNode("server", Inbox(received));
  Duration slept{};
  server.Spawn("sleeper", [&](Env& env) {
    const Instant start = env.Now();
    Nap(env, 1s);
    slept = env.Now() - start;
  });
  sim.AddNode("peer", [](Env& env) { SendTo(env, "server", "hello"); });
  sim.RunFor(1ms);
  server.Pause();
  sim.RunFor(59999ms);
  EXPECT_THAT(received, IsEmpty());
  server.Resume();
  sim.RunFor(0s);
  EXPECT_THAT(received, ElementsAre("hello"));
  EXPECT_EQ(slept, 1min);
}

TEST(InjectedCrash, RestartsAfterItsDowntimeOrAtHealing) {
  for (const Duration downtime : {5s, 50s}) {
    OneFault fault({Kind::kCrash, Nanoseconds(downtime), Nanoseconds(1s)});
    Sim sim(fault.controls());
    std::vector<Duration> starts;
    sim.AddClient("client", [](Env& env) { Nap(env, 20s); });
    sim.AddNode("server", [&](Env& env) {
      starts.push_back(sim.Now());
      env.Sleep(kForever).IgnoreError();
    });
    sim.Allow(Crashes());
    sim.Run();
    EXPECT_THAT(starts, ElementsAre(0s, std::min<Duration>(1s + downtime, 20s)));
    EXPECT_THAT(fault.deviation.description(), HasSubstr("crashed  server for "));
  }
}

TEST(InjectedStallAndPause, MakeATaskLate) {
  for (const Kind kind : {Kind::kStall, Kind::kPause}) {
    OneFault fault({kind, Nanoseconds(7s)});
    Sim sim(fault.controls());
    sim.AddClient("client", [](Env& env) {
      env.Point("gap");
      Nap(env, 1s);
    });
    sim.Allow(Stalls() | Pauses());
    EXPECT_EQ(sim.Run().simulated, 8s);
    EXPECT_EQ(fault.deviation.site(), "pass:gap");
  }
}

TEST(InjectedClockFaults, MoveTheWallClockAlone) {
  for (const Kind kind : {Kind::kClockOffset, Kind::kClockJump}) {
    OneFault fault({kind, -Nanoseconds(30s)});
    Sim sim(fault.controls());
    sim.AddClient("client", [&](Env& env) {
      const Instant start = env.Now();
      Nap(env, 1s);
      EXPECT_EQ(env.Now() - start, 1s);
      EXPECT_EQ(env.WallNow(), sim.WallNow() - 30s);
    });
    sim.Allow(ClockOffsets() | ClockJumps());
    EXPECT_EQ(internal::SimAccess::DeviationsOf(sim.Run())[kind], 1);
  }
}

TEST(InjectedDrift, ChangesHowLongASleepReallyTakes) {
  OneFault fault({Kind::kClockDrift, 100'000});
  Sim sim(fault.controls());
  sim.AddClient("client", [](Env& env) {
    const Instant start = env.Now();
    Nap(env, 11s);
    EXPECT_EQ(env.Now() - start, 11s);
  });
  sim.Allow(ClockDrift("*", 100'000));
  EXPECT_EQ(sim.Run().simulated, 10s);
}

TEST(Choose, IsPlainOnceHealed) {
  for (const bool healed : {false, true}) {
    OneFault fault({Kind::kChoice, 1});
    Sim sim(fault.controls());
    if (healed) sim.Heal();
    sim.AddClient("client", [&](Env& env) { EXPECT_EQ(env.Buggify("tiny batch"), !healed); });
    sim.Run();
  }
}

TEST(Script, PausesATaskAtANamedPoint) {
  Sim sim;
  int passed = 0;
  sim.AddNode("server", [&](Env& env) {
    for (; passed < 5; ++passed) env.Point("gap");
  });
  TaskTrap trap = sim.PauseAt({.point = "gap", .node = "serv*", .skip = 2});
  ASSERT_TRUE(sim.RunUntil([&] { return trap.caught() == 1; }));
  sim.RunFor(1h);
  EXPECT_EQ(passed, 2);
  trap.Resume();
  sim.Run();
  EXPECT_EQ(passed, 5);
}

}  // namespace
}  // namespace detsim
