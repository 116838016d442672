// Faults that a test aims or makes itself, and holds that end early.

#include <algorithm>
#include <stdexcept>

#include "support.h"

namespace detsim {
namespace {

using internal::Outcome;

// Sends its name to each of `hosts`, every 100 ms for a second, and passes a milestone halfway.
NodeMain Beacon(std::vector<std::string> hosts) {
  return [hosts = std::move(hosts)](Env& env) {
    for (int i = 0; i < 10; ++i) {
      if (i == 5) env.Milestone("halfway");
      for (const std::string& host : hosts) SendTo(env, host, env.node_name());
      Nap(env, 100ms);
    }
  };
}

TEST(Nemesis, AnIsolationStrikesAtItsMilestoneAndLastsAtLeastItsShortest) {
  for (const Kind kind : {Kind::kIsolation, Kind::kPeerIsolation}) {
    std::vector<std::string> at_server;
    std::vector<std::string> at_client;
    OneFault fault({kind, 1});
    Sim sim(fault.controls());
    sim.AddNode("server", Inbox(at_server));
    sim.AddClient("client", Inbox(at_client));
    sim.AddNode("leader", Beacon({"server", "client"}));
    sim.Allow(Isolation().Between(250ms, 3s).After("halfway"));
    sim.RunFor(2s);
    EXPECT_EQ(at_server.size(), 7);
    EXPECT_EQ(at_client.size(), kind == Kind::kIsolation ? 7 : 10);
    EXPECT_EQ(fault.deviation.site(), "milestone:halfway");
    EXPECT_THAT(fault.deviation.description(), HasSubstr("for 250ms, at the milestone 'halfway'"));
  }
}

TEST(Nemesis, AFaultOfMessagesIsAllowedOnlyJustAfterItsMilestone) {
  for (const int nth : {1, 3}) {
    std::vector<std::string> received;
    OneFault fault({Kind::kDrop}, nth);
    Sim sim(fault.controls());
    sim.AddNode("server", Inbox(received));
    sim.AddClient("client", Beacon({"server"}));
    sim.Allow(MessageLoss().After("halfway"));
    EXPECT_TRUE(Passes(sim.Run()));
    EXPECT_EQ(received.size(), nth == 1 ? 9 : 10);
    EXPECT_EQ(fault.deviation.time_ns(), nth == 1 ? Nanoseconds(500ms) : 0);
  }
}

TEST(Nemesis, AMilestoneThatIsNeverPassedIsAMissedSometimesCheck) {
  Sim sim;
  sim.AddClient("client", Beacon({}));
  sim.Allow(Pauses().After("halfway").After("haflway"));
  std::vector<std::string> checks;
  for (const SometimesCheck& check : sim.Run().sometimes) {
    checks.push_back(Concat(check.name.text(), check.reached ? " reached" : " missed"));
  }
  EXPECT_THAT(checks, ElementsAre("milestone 'halfway' reached", "milestone 'haflway' missed"));
}

TEST(Nemesis, ACutEndsAloneAndIsListed) {
  struct Listener final : internal::Recorder {
    void OnDeviation(const proto::Deviation& /*deviation*/) override {}
    void OnCheckpoint(std::uint64_t /*step*/, std::uint64_t /*hash*/) override {}
    bool WantsEvents() const override { return false; }
    void OnEvent(const proto::Event& /*event*/) override {}
    void OnScriptedFault(const proto::Deviation& fault) override {
      heard.push_back(fault.description());
    }
    std::vector<std::string> heard;
  } listener;
  std::vector<std::string> received;
  Sim sim(internal::Controls{.recorder = &listener});
  sim.AddNode("server", Inbox(received));
  for (const char* name : {"s1", "s2", "s4"}) sim.AddClient(name, Beacon({"server"}));
  auto cut = sim.Partition({"s1", "s4"}, kTheRest);
  sim.PartitionOneWay(kTheRest, std::string("s2")).End();
  sim.Partition("s4", "server");
  sim.After(750ms, [=] { cut.End(); });
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_EQ(std::ranges::count(received, "s1"), 2);
  EXPECT_EQ(std::ranges::count(received, "s2"), 10);
  EXPECT_EQ(std::ranges::count(received, "s4"), 0);
  ASSERT_EQ(listener.heard.size(), 5);
  EXPECT_EQ(listener.heard.front(), "partitioned  s1, s4 | server, s2");
  EXPECT_EQ(listener.heard.back(), "reconnected  s1, s4 | server, s2");
}

TEST(Nemesis, ASearchSteersOneJitterAndLeavesTheOthers) {
  const auto draws = [](const internal::Controls& controls) {
    std::vector<Duration> lengths;
    Sim sim(controls);
    sim.AddClient("client", [&](Env& env) {
      for (int i = 0; i < 3; ++i) lengths.push_back(env.Jitter("election", 500ms, 1s));
    });
    sim.Run();
    return lengths;
  };
  const std::vector<Duration> plain = draws({});
  EXPECT_THAT(plain, ::testing::Each(::testing::AllOf(::testing::Ge(500ms), ::testing::Le(1s))));
  EXPECT_NE(plain[0], plain[2]);
  OneFault fault({Kind::kJitter, 1000}, 2);
  EXPECT_THAT(draws(fault.controls()), ElementsAre(plain[0], 1s, plain[2]));
}

TEST(Nemesis, ADriftChangesTheRateOfTimersThatAreRunning) {
  Sim sim;
  Duration measured{};
  Node node = sim.AddClient("client", [&](Env& env) {
    const Instant start = env.Now();
    Nap(env, 10s);
    measured = env.Now() - start;
  });
  sim.After(1s, [&] { node.SetClockDrift(-100'000); });
  EXPECT_EQ(sim.Run().simulated, 11s);
  EXPECT_EQ(measured, 10s);
}

TEST(Nemesis, ANodeThatReturnsIsRestartedUnlessTheTestKeepsItDown) {
  Sim sim;
  Node node = sim.AddNode("db", [](Env& env) { Nap(env, 1s); }, {.restart_on_return = true});
  sim.RunFor(1050ms);
  EXPECT_FALSE(node.up());
  sim.Heal();
  sim.RunFor(2150ms);
  EXPECT_EQ(node.life(), 3);
  node.Crash();
  sim.RunFor(1min);
  EXPECT_EQ(node.life(), 3);
}

TEST(Nemesis, MisuseIsRefused) {
  Sim sim;
  Node node = sim.AddNode("a", [](Env&) {});
  sim.AddNode("b", [](Env&) {});
  EXPECT_THROW((void)Partitions().Between(2s, 1s), std::logic_error);
  EXPECT_THROW((void)Partitions().Between(2s, 3s).UpTo(1s), std::logic_error);
  EXPECT_THROW((void)Crashes().After(""), std::logic_error);
  EXPECT_THROW((void)ClockDrift().After("elected"), std::logic_error);
  EXPECT_THROW(sim.Partition({"a", "c"}, "b"), std::logic_error);
  EXPECT_THROW(sim.Partition({"a", "b"}, kTheRest), std::logic_error);
  EXPECT_THROW(sim.Partition(kTheRest, kTheRest), std::logic_error);
  EXPECT_THROW(sim.Partition(std::vector<std::string>(), "b"), std::logic_error);
  EXPECT_THROW(sim.After(1s, nullptr), std::logic_error);
  EXPECT_THROW(node.SetClockDrift(100'001), std::logic_error);
  EXPECT_THAT(RunClient([](Env& env) { env.Jitter("wait", 2s, 1s); }).failure->message,
              HasSubstr("cannot range from 2s to 1s"));
}

// Delays the first message for an hour, and ends that as the third is sent.
class HoldUntilTheThird final : public internal::Decider {
 public:
  Outcome Decide(const internal::Decision& decision) override {
    if (++sent_ > 1) return {.ends = sent_ == 3 ? key_ : 0};
    key_ = decision.action.key;
    return {.kind = Kind::kDelay, .amount = Nanoseconds(1h), .open_ended = true};
  }
  std::size_t Pick(std::span<const internal::Action* const> /*ready*/) override { return 0; }
  void OnShortened(std::uint64_t /*key*/, std::int64_t amount) override { length = amount; }

  std::int64_t length = 0;

 private:
  int sent_ = 0;
  std::uint64_t key_ = 0;
};

TEST(Nemesis, AHoldThatEndsEarlyIsTheSameRunAsOneOfThatLength) {
  const auto run = [](internal::Decider& decider) {
    std::vector<std::string> received;
    Sim sim(internal::Controls{.decider = &decider});
    sim.AddNode("server", Inbox(received));
    sim.AddClient("client", Beacon({"server"}));
    sim.Allow(Delays().UpTo(1h));
    return sim.Run();
  };
  HoldUntilTheThird open_ended;
  const Verdict first = run(open_ended);
  EXPECT_EQ(open_ended.length, Nanoseconds(200ms - 5500us + 1ns));
  EXPECT_EQ(first.simulated, 1s);
  OneFault fixed({Kind::kDelay, open_ended.length});
  EXPECT_EQ(run(fixed).trace_hash, first.trace_hash);
}

}  // namespace
}  // namespace detsim
