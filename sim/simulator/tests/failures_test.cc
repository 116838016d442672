#include <mutex>
#include <stdexcept>

#include "detsim/mutex.h"
#include "support.h"

namespace detsim {
namespace {

using ::testing::AllOf;

TEST(Failure, AnUncaughtExceptionNamesItsNodeTaskAndText) {
  const Verdict verdict = RunClient([](Env& env) {
    env.Spawn("parser", [] { throw std::runtime_error("bad row"); }).Detach();
    Nap(env, 1s);
  });
  ASSERT_TRUE(verdict.failure);
  EXPECT_EQ(verdict.failure->invariant, "uncaught-exception");
  EXPECT_EQ(verdict.failure->message, "client/parser threw std::runtime_error: bad row");
  EXPECT_EQ(verdict.failure->node, "client");
  EXPECT_EQ(verdict.failure->task, "parser");
}

TEST(Failure, ADestructorThatBlocksHidesNeitherAnExceptionNorACheck) {
  for (const bool throws : {true, false}) {
    Sim sim;
    sim.AddNode("server", [&](Env& env) {
      const OnExit stuck{[&] { env.Sleep(kForever).IgnoreError(); }};
      if (throws) throw 42;
      sim.Fail("balance", "negative");
    });
    sim.AddClient("client", [](Env& env) { Nap(env, 1s); });
    ASSERT_TRUE(sim.Run().failure);
    EXPECT_EQ(sim.verdict().failure->invariant, throws ? "uncaught-exception" : "balance");
  }
}

TEST(Failure, TheFirstOneStopsItsTaskAndTheRun) {
  Sim sim;
  bool went_on = false;
  sim.AddClient("first", [&](Env&) {
    sim.Fail("one", "text");
    went_on = true;
  });
  sim.AddClient("second", [&](Env&) { went_on = true; });
  ASSERT_TRUE(sim.Run().failure);
  EXPECT_FALSE(went_on);
  EXPECT_THAT(sim.verdict().failure->place,
              ::testing::StartsWith("sim/simulator/tests/failures_test.cc:"));
}

TEST(Failure, ALockCycleIsADeadlockEvenWhileTimersTick) {
  Sim sim;
  sim.AddNode("ticker", [](Env& env) {
    while (env.Sleep(1s).ok()) {
    }
  });
  sim.AddClient("bank", [](Env& env) {
    Mutex a(env, "a");
    Mutex b(env, "b");
    const auto take = [&](Mutex& first, Mutex& second) {
      const std::lock_guard outer(first);
      Nap(env, 1s);
      const std::lock_guard inner(second);
    };
    const Task other = env.Spawn("other", [&] { take(b, a); });
    take(a, b);
  });
  ASSERT_TRUE(sim.Run().failure);
  EXPECT_EQ(sim.verdict().failure->invariant, "deadlock");
  EXPECT_THAT(sim.verdict().failure->message,
              AllOf(HasSubstr("bank/main waits for mutex 'b', held by bank/other, at sim/"),
                    HasSubstr("bank/other waits for mutex 'a', held by bank/main, at sim/")));
}

TEST(Failure, AStandstillListsWhoWaitsForWhatAndWhere) {
  const Verdict verdict = RunClient([](Env& env) {
    Task listener = env.Spawn("listener", [&] {
      Datagram datagram;
      env.Bind()->Receive(datagram, kForever, "greeting").IgnoreError();
    });
    listener.Join().IgnoreError();
  });
  ASSERT_TRUE(verdict.failure);
  EXPECT_EQ(verdict.failure->invariant, "deadlock");
  EXPECT_THAT(verdict.failure->message,
              AllOf(HasSubstr("client/main waits for client/listener to end at sim/"),
                    HasSubstr("client/listener waits for a message, at 'greeting' at sim/")));
}

TEST(Failure, TheStepLimitCatchesALoopThatIgnoresCancellation) {
  Sim sim;
  sim.SetStepLimit(1000);
  sim.AddClient("client", [](Env& env) {
    const Task task = env.Spawn("stubborn", [&] {
      for (;;) env.Sleep(1s).IgnoreError();
    });
  });
  ASSERT_TRUE(sim.Run().failure);
  EXPECT_EQ(sim.verdict().failure->invariant, "step-limit");
  EXPECT_EQ(sim.verdict().failure->task, "stubborn");
  EXPECT_EQ(sim.verdict().steps, 1000);
}

TEST(Checks, AlwaysSeesAStateThatLastsOneStep) {
  Sim sim;
  int balance = 0;
  sim.Always("solvent",
             [&] { return balance < 0 ? absl::InternalError("overdrawn") : absl::OkStatus(); });
  sim.AddClient("client", [&](Env& env) {
    --balance;
    env.Point("between");
    ++balance;
  });
  ASSERT_TRUE(sim.Run().failure);
  EXPECT_EQ(sim.verdict().failure->message, "overdrawn");
}

TEST(Checks, EventuallyHasItsTimeAfterHealingAndNoMore) {
  for (const Duration needed : {59s, 61s}) {
    Sim sim;
    bool done = false;
    sim.AddClient("client", [](Env& env) { Nap(env, 1h); });
    sim.AddNode("server", [&](Env& env) { done = env.Sleep(1h + needed).ok(); });
    sim.Eventually("finishes", 1min,
                   [&] { return done ? absl::OkStatus() : absl::InternalError("not done"); });
    EXPECT_EQ(sim.Run().failure.has_value(), needed > 1min);
  }
}

TEST(Checks, SometimesTellsReachedFromMerelyEvaluated) {
  const Verdict verdict = RunClient([](Env& env) {
    env.Sometimes("retried", false);
    env.Sometimes("first try");
    env.Sometimes("first try", false);
  });
  ASSERT_EQ(verdict.sometimes.size(), 2);
  EXPECT_FALSE(verdict.sometimes[0].reached);
  EXPECT_TRUE(verdict.sometimes[1].reached);
}

TEST(Checks, ThatBlockAreReported) {
  Sim sim;
  Env* escaped = nullptr;
  sim.AddClient("client", [&](Env& env) { escaped = &env; });
  sim.Always("sleepy", [&] { return escaped->Sleep(1s); });
  ASSERT_TRUE(sim.Run().failure);
  EXPECT_THAT(sim.verdict().failure->message, HasSubstr("outside any task"));
}

TEST(Phases, FinalClientsStartAfterHealingAndTheOtherClients) {
  Sim sim;
  sim.HealAfter(1s);
  sim.AddClient("client", [&](Env& env) {
    EXPECT_FALSE(sim.healed());
    Nap(env, 2s);
    EXPECT_TRUE(sim.healed());
  });
  Duration started{};
  sim.AddFinalClient("auditor", [&](Env&) { started = sim.Now(); });
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_EQ(started, 2s);
}

TEST(Misuse, IsRefused) {
  Sim sim;
  sim.AddNode("a", [](Env&) {});
  EXPECT_THROW(sim.AddNode("a", [](Env&) {}), std::logic_error);
  EXPECT_THROW(sim.node("b"), std::logic_error);
  EXPECT_THROW(sim.SetLatency(2s, 1s), std::logic_error);
  EXPECT_THROW(sim.Partition("a", "b"), std::logic_error);
  sim.Allow(Crashes("sevrer"));
  EXPECT_THROW(sim.Run(), std::logic_error);
}

}  // namespace
}  // namespace detsim
