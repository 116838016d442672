#include <cerrno>
#include <mutex>
#include <stdexcept>

#include "detsim/channel.h"
#include "support.h"

namespace detsim {
namespace {

TEST(Time, AnHourPassesExactlyAndAtOnce) {
  const Verdict verdict = RunClient([](Env& env) {
    const Instant start = env.Now();
    const WallTime wall = env.WallNow();
    Nap(env, 1h);
    EXPECT_EQ(env.Now() - start, 1h);
    EXPECT_EQ(env.WallNow() - wall, 1h);
  });
  EXPECT_EQ(verdict.simulated, 1h);
}

TEST(Time, DurationsReadWell) {
  EXPECT_EQ(Concat(0s, " ", 250us, " ", 1500ms, " ", -90s, " ", 2h + 3min, " ", 50h, " ", 10s),
            "0s 250us 1.5s -1m30s 2h3m 2d2h 10s");
}

TEST(Time, MovesOnForATaskThatSpinsOnASleepingOne) {
  EXPECT_TRUE(Passes(RunClient([](Env& env) {
    bool awake = false;
    const Task sleeper = env.Spawn("sleeper", [&] { awake = env.Sleep(1min).ok(); });
    while (!awake) env.Yield();
  })));
}

TEST(Tasks, RunFirstInFirstOutWhenPlain) {
  std::string order;
  RunClient([&](Env& env) {
    TaskGroup group(env);
    for (const char name : {'a', 'b', 'c'}) {
      group.Spawn("worker", [&, name] {
        order += name;
        env.Yield();
        order += name;
      });
    }
    EXPECT_TRUE(group.Join().ok());
  });
  EXPECT_EQ(order, "abcabc");
}

TEST(Tasks, AreCancelledAndJoinedByTheirHandle) {
  absl::Status first;
  absl::Status later;
  const Verdict verdict = RunClient([&](Env& env) {
    const Task task = env.Spawn("sleeper", [&] {
      first = env.Sleep(1h);
      later = env.Sleep(1h);
      EXPECT_TRUE(env.Uninterrupted([&] { return env.Sleep(2s); }).ok());
    });
    Nap(env, 1s);
  });
  EXPECT_TRUE(absl::IsCancelled(first));
  EXPECT_TRUE(absl::IsCancelled(later));
  EXPECT_EQ(verdict.simulated, 3s);
}

TEST(Tasks, InAGroupAreAllCancelledBeforeAnyIsJoined) {
  const Verdict verdict = RunClient([](Env& env) {
    TaskGroup group(env);
    for (int i = 0; i < 100; ++i) {
      group.Spawn("worker", [&] {
        env.Sleep(kForever).IgnoreError();
        env.Uninterrupted([&] { Nap(env, 1s); });
      });
    }
  });
  EXPECT_EQ(verdict.simulated, 1s);
}

TEST(Tasks, ObeyTheEarliestOfNestedTimeouts) {
  const Verdict verdict = RunClient([](Env& env) {
    env.WithTimeout(2s, [&] {
      EXPECT_TRUE(env.WithTimeout(1h, [&] { return env.Sleep(1s); }).ok());
      EXPECT_TRUE(absl::IsDeadlineExceeded(env.WithTimeout(1h, [&] { return env.Sleep(1min); })));
      EXPECT_TRUE(absl::IsDeadlineExceeded(env.Interruption()));
    });
    EXPECT_TRUE(env.Interruption().ok());
  });
  EXPECT_EQ(verdict.simulated, 2s);
}

TEST(Tasks, ThatBlockInsideCatchKeepTheirOwnExceptions) {
  std::vector<std::string> rethrown;
  RunClient([&](Env& env) {
    TaskGroup group(env);
    for (const auto& [text, nap] : {std::pair("first", 1s), std::pair("second", 2s)}) {
      group.Spawn(text, [&, name = text, length = nap] {
        try {
          try {
            throw std::runtime_error(name);
          } catch (...) {
            Nap(env, length);
            throw;
          }
        } catch (const std::runtime_error& error) {
          rethrown.push_back(Concat(name, "=", error.what()));
        }
      });
    }
    EXPECT_TRUE(group.Join().ok());
  });
  EXPECT_THAT(rethrown, ElementsAre("first=first", "second=second"));
}

TEST(Tasks, DoNotSeeEachOthersUnwindingOrErrno) {
  EXPECT_TRUE(Passes(RunClient([](Env& env) {
    Task thrower = env.Spawn("thrower", [&] {
      errno = EIO;
      EXPECT_ANY_THROW({
        const OnExit slow{[&] { Nap(env, 2s); }};
        throw 1;
      });
      EXPECT_EQ(errno, EIO);
    });
    errno = ENOENT;
    Nap(env, 1s);
    EXPECT_EQ(std::uncaught_exceptions(), 0);
    EXPECT_EQ(errno, ENOENT);
    EXPECT_TRUE(thrower.Join().ok());
  })));
}

TEST(Mutex, ExcludesAcrossBlockingCalls) {
  const Verdict verdict = RunClient([](Env& env) {
    Mutex mutex(env);
    TaskGroup group(env);
    for (int i = 0; i < 50; ++i) {
      group.Spawn("holder", [&] {
        const std::lock_guard lock(mutex);
        Nap(env, 1s);
      });
    }
    Nap(env, 1ms);
    EXPECT_FALSE(mutex.try_lock());
    EXPECT_THROW(mutex.unlock(), std::logic_error);
    EXPECT_TRUE(group.Join().ok());
  });
  EXPECT_EQ(verdict.simulated, 50s);
}

TEST(CondVar, WakesOnNotifyAndOtherwiseTimesOut) {
  const Verdict verdict = RunClient([](Env& env) {
    Mutex mutex(env);
    CondVar changed(env);
    bool ready = false;
    const Task setter = env.Spawn("setter", [&] {
      Nap(env, 5s);
      const MutexLock lock(mutex);
      ready = true;
      changed.NotifyAll();
    });
    const MutexLock lock(mutex);
    EXPECT_TRUE(absl::IsDeadlineExceeded(changed.Await(mutex, [&] { return ready; }, 1s)));
    EXPECT_TRUE(changed.Await(mutex, [&] { return ready; }).ok());
  });
  EXPECT_EQ(verdict.simulated, 5s);
}

TEST(Channel, KeepsOrderPushesBackAndDrainsAfterClosing) {
  std::vector<int> received;
  EXPECT_TRUE(Passes(RunClient([&](Env& env) {
    Channel<std::unique_ptr<int>> channel(env, 5);
    EXPECT_TRUE(absl::IsDeadlineExceeded(channel.Receive(1s).status()));
    int sent = 0;
    const Task sender = env.Spawn("sender", [&] {
      for (; sent < 8; ++sent) EXPECT_TRUE(channel.Send(std::make_unique<int>(sent)).ok());
      channel.Close();
    });
    Nap(env, 1s);
    EXPECT_EQ(sent, 5);
    EXPECT_FALSE(channel.TrySend(nullptr));
    for (auto value = channel.Receive(); value.ok(); value = channel.Receive()) {
      received.push_back(**value);
    }
    EXPECT_TRUE(absl::IsOutOfRange(channel.Receive().status()));
    EXPECT_TRUE(absl::IsFailedPrecondition(channel.Send(nullptr)));
  })));
  EXPECT_THAT(received, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

TEST(Random, FollowsTheSeedAndIgnoresDrawsUnderOtherLabels) {
  const auto draw = [](std::uint64_t seed, bool extra) {
    std::uint64_t value = 0;
    Sim sim(seed);
    sim.AddClient("client", [&](Env& env) {
      if (extra) env.Random("other");
      value = env.Random("id");
    });
    sim.Run();
    return value;
  };
  EXPECT_EQ(draw(1, false), draw(1, true));
  EXPECT_NE(draw(1, false), draw(2, false));
}

}  // namespace
}  // namespace detsim
