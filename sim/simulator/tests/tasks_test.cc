#include <cerrno>
#include <stdexcept>

#include "detsim/mutex.h"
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

TEST(Time, ATimeoutEndsAWaitExactly) {
  const Verdict verdict = RunClient([](Env& env) {
    Mutex mutex(env);
    CondVar never(env);
    const MutexLock lock(mutex);
    EXPECT_TRUE(absl::IsDeadlineExceeded(never.Wait(mutex, 1s)));
    EXPECT_TRUE(absl::IsDeadlineExceeded(env.WithTimeout(2s, [&] { return env.Sleep(1h); })));
  });
  EXPECT_EQ(verdict.simulated, 3s);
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
