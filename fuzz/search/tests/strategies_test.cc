#include <filesystem>
#include <fstream>
#include <set>

#include "detsim/internal/decide/corpus.h"
#include "detsim/mutex.h"
#include "support.h"

namespace detsim::internal {
namespace {

// One reader among `writers` identical tasks, each of which updates two fields in turn.
Scenario HalfMadeUpdate(int writers) {
  return {.name = "half-made", .build = [writers](Sim& sim, const RunInput&) {
            sim.AddClient("process", [&sim, writers](Env& env) {
              Mutex mutex(env);
              int first = 0;
              int second = 0;
              const auto write = [&] {
                for (int* field : {&first, &second}) {
                  env.Point(field == &first ? Label("first") : Label("second"));
                  const MutexLock lock(mutex);
                  *field = 1;
                }
              };
              TaskGroup group(env);
              for (int i = 0; i < writers; ++i) group.Spawn("writer", write);
              group.Spawn("reader", [&] {
                const MutexLock lock(mutex);
                if (first != second) sim.Fail("whole", "half an update");
              });
              group.Join().IgnoreError();
            });
          }};
}

TEST(Strategies, EachFindsASmallRaceThatThePlainRunMisses) {
  const Scenario scenario = HalfMadeUpdate(2);
  const Subject subject{&scenario, "fixed", {}};
  EXPECT_FALSE(ExecutePlan(subject, {}).verdict.failure);
  for (const std::string& strategy : SeededStrategyNames()) {
    EXPECT_TRUE(FirstFailingSeed(subject, 200, strategy)) << strategy;
  }
}

TEST(Strategies, ConflictFindsOneReaderAmongAHundredWriters) {
  const Scenario scenario = HalfMadeUpdate(100);
  EXPECT_TRUE(FirstFailingSeed({&scenario, "fixed", {}}, 100, "conflict"));
}

int FailuresIn(std::uint64_t seeds, absl::FunctionRef<void(Sim&)> build,
               std::string_view strategy = {}) {
  int failures = 0;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed)
    failures += RunSeed(seed, build, strategy).failure ? 1 : 0;
  return failures;
}

void Echo(Env& env) {
  Socket socket = *env.Bind(kPort);
  for (Datagram request; socket.Receive(request).ok();)
    socket.Reply(request, request.payload).IgnoreError();
}

TEST(Portfolio, OneMoreKindOfFaultDoesNotStarveTheOutages) {
  const auto silences_under = [](const Faults& faults) {
    return FailuresIn(400, [&](Sim& sim) {
      sim.AddNode("leader", [](Env& env) {
        Socket socket = *env.Bind();
        while (env.Sleep(200ms).ok())
          socket.Send(*env.Resolve("follower", kPort), "").IgnoreError();
      });
      sim.AddNode("follower", [&sim](Env& env) {
        Socket socket = *env.Bind(kPort);
        for (Datagram heartbeat; socket.Receive(heartbeat, 1s).ok();) continue;
        sim.Fail("heard", "a second of silence");
      });
      sim.Allow(faults.UpTo(5s));
      sim.HealAfter(5s);
    });
  };
  const int alone = silences_under(Partitions());
  EXPECT_GE(alone, 70);
  EXPECT_GE(3 * silences_under(Partitions() | Delays() | Duplicates() | Stalls("follower")),
            2 * alone);
}

TEST(Portfolio, CutsServersApartWhileAClientReachesBoth) {
  const auto build = [](Sim& sim) {
    auto& heard = sim.Make<Duration>();
    sim.AddNode("leader", [](Env& env) {
      const Task echo = env.Spawn("echo", [&env] { Echo(env); });
      Socket socket = *env.Bind();
      while (env.Sleep(100ms).ok())
        socket.Send(*env.Resolve("follower", kPort + 1), "").IgnoreError();
    });
    sim.AddNode("follower", [&](Env& env) {
      const Task echo = env.Spawn("echo", [&env] { Echo(env); });
      Socket socket = *env.Bind(kPort + 1);
      for (Datagram heartbeat;;) {
        if (socket.Receive(heartbeat, 1s).ok()) heard = sim.Now();
      }
    });
    sim.AddClient("client", [&](Env& env) {
      Socket socket = *env.Bind();
      for (int answered = 0; env.Sleep(100ms).ok() && !sim.healed();) {
        Datagram answer;
        socket.Send(*env.Resolve(answered % 2 == 0 ? "leader" : "follower", kPort), "")
            .IgnoreError();
        answered = socket.Receive(answer, 50ms).ok() && sim.Now() - heard > 1s ? answered + 1 : 0;
        if (answered == 3) sim.Fail("one side", "both answer, and have lost each other");
      }
    });
    sim.Allow(Partitions().UpTo(5s));
    sim.HealAfter(5s);
  };
  EXPECT_GE(FailuresIn(200, build), 20);
}

TEST(Portfolio, ClientsThatRetryGetThroughWithoutAHealingTime) {
  const auto build = [](Sim& sim) {
    sim.SetStepLimit(50'000);
    sim.AddNode("server", Echo);
    sim.AddClient("client", [](Env& env) {
      for (int answers_in_a_row = 0; answers_in_a_row < 8;) {
        Socket socket = *env.Bind();
        Datagram answer;
        socket.Send(*env.Resolve("server", kPort), "").IgnoreError();
        answers_in_a_row = socket.Receive(answer, 100ms).ok() ? answers_in_a_row + 1 : 0;
      }
    });
    sim.Allow((MessageLoss() | Delays() | Partitions() | Crashes() | Pauses()).UpTo(1s));
  };
  EXPECT_EQ(FailuresIn(300, build), 0);
}

// A stale reply does harm only in the few milliseconds before the next round's own arrives.
TEST(Portfolio, HoldsAReplyUntilItsReceiverAsksAgain) {
  const auto build = [](Sim& sim) {
    sim.AddNode("voter", Echo);
    sim.AddClient("candidate", [&sim](Env& env) {
      Socket socket = *env.Bind();
      for (const char* round : {"1", "2", "3"}) {
        Datagram vote;
        const Instant next = env.Now() + 10s + Duration(env.RandomBelow(10'000'000'000));
        while (socket.Receive(vote, next - env.Now(), "idle").ok()) continue;
        socket.Send(*env.Resolve("voter", kPort), round, {.label = "vote"}).IgnoreError();
        if (socket.Receive(vote, 20ms).ok() && vote.payload != round)
          sim.Fail("fresh", "a stale vote");
      }
    });
    sim.Allow(Delays());
  };
  EXPECT_GE(FailuresIn(1000, build), 10);
  EXPECT_LE(FailuresIn(1000, build, "pos"), 1);
}

TEST(Portfolio, StrikesAMilestoneOften) {
  const auto build = [](Sim& sim) {
    sim.AddNode("server", [](Env& env) {
      for (int i = 0; i < 50 && env.Sleep(1s).ok(); ++i)
        env.Milestone(i == 40 ? Label("rare") : Label("usual"));
    });
    sim.OnCrash([&sim](std::string_view) { sim.Fail("up", "it crashed"); });
    sim.Allow(Crashes().After("rare"));
  };
  EXPECT_GE(FailuresIn(100, build), 20);
}

TEST(Portfolio, AChoiceKeepsItsShareBesideFaults) {
  const auto choices_under = [](const Faults& faults) {
    return FailuresIn(500, [&](Sim& sim) {
      sim.AddNode("server", Echo);
      sim.AddClient("client", [&sim](Env& env) {
        if (env.Sleep(1s).ok() && env.Buggify("odd path")) sim.Fail("usual", "the odd path");
      });
      sim.Allow(faults);
    });
  };
  const int alone = choices_under({});
  EXPECT_GE(alone, 5);
  EXPECT_GE(2 * choices_under(Partitions() | Crashes() | Delays() | Stalls()), alone);
}

TEST(Strategies, NoneStarvesTheTaskThatASpinnerWaitsFor) {
  const auto build = [](Sim& sim) {
    sim.SetStepLimit(20'000);
    sim.AddClient("process", [](Env& env) {
      Mutex mutex(env);
      bool done = false;
      const Task setter = env.Spawn("setter", [&] {
        const MutexLock lock(mutex);
        done = true;
      });
      while (!done) env.Yield();
    });
  };
  for (const std::string& strategy : SeededStrategyNames()) {
    for (std::uint64_t seed = 1; seed <= 30; ++seed) {
      EXPECT_FALSE(RunSeed(seed, build, strategy).failure) << strategy << " " << seed;
    }
  }
}

TEST(Strategies, AnUnknownNameIsRefused) {
  EXPECT_THROW(RunSeed(1, [](Sim&) {}, "pcr"), std::invalid_argument);
  EXPECT_THROW(OpenStrategy("pcr", {}, ""), std::invalid_argument);
  // It would have no corpus.
  EXPECT_THROW(RunSeed(1, [](Sim&) {}, "guided"), std::invalid_argument);
}

// Fails only after eight right choices in a row, each one of eight.
void BuildCombinationLock(Sim& sim, const RunInput& /*input*/) {
  sim.AddClient("burglar", [&sim](Env& env) {
    for (std::uint32_t wheel = 0; wheel < 8; ++wheel) {
      env.Sleep(1s).IgnoreError();
      if (env.Choose("wheel", 8) != wheel * 3 % 7 + 1) return;
      sim.NoteState(wheel);
    }
    sim.Fail("shut", "the lock is open");
  });
}

class GuidedTest : public ::testing::Test {
 protected:
  GuidedTest() { std::filesystem::remove_all(folder_); }
  ~GuidedTest() override { std::filesystem::remove_all(folder_); }

  std::unique_ptr<Strategy> Open(std::string_view name = "guided") const {
    return OpenStrategy(name, subject_, folder_);
  }

  // As another process would.
  std::uint64_t HashOfRepeat(std::string_view name, const Trial& trial) const {
    const Start start = Open(name)->Repeat(trial).value();
    return Execute(subject_, start.workload, start.noise, *start.decider).trace_hash;
  }

  std::set<std::uint64_t> EntriesThatANewCampaignChooses() const {
    const std::unique_ptr<Strategy> guided = Open();
    std::set<std::uint64_t> chosen;
    for (std::uint64_t seed = 1; seed <= 50; ++seed)
      chosen.insert(guided->Choose(seed)->corpus_entry);
    chosen.erase(0);
    return chosen;
  }

  const Scenario scenario_{.name = "lock", .build = BuildCombinationLock};
  const Subject subject_{&scenario_, "fixed", {}};
  const std::filesystem::path folder_ = ::testing::TempDir() + Concat("detsim-corpus-", getpid());
};

TEST_F(GuidedTest, ReachesWhatBlindSearchDoesNotAndRepeatsItFromTheFolder) {
  constexpr std::uint64_t kRuns = 60'000;
  EXPECT_FALSE(FirstFailingSeed(subject_, kRuns));
  const std::unique_ptr<Strategy> guided = Open();
  for (std::uint64_t seed = 1; seed <= kRuns; ++seed) {
    const Trial trial = *guided->Choose(seed);
    const Verdict verdict = *guided->Search(trial);
    if (!verdict.failure) continue;
    EXPECT_EQ(HashOfRepeat("guided", trial), verdict.trace_hash);
    return;
  }
  FAIL() << "the lock stayed shut, with " << ListEntries(folder_).size() << " runs kept";
}

TEST_F(GuidedTest, KeepsItsCorpusBetweenCampaignsAndPassesOverDamage) {
  const std::unique_ptr<Strategy> first = Open();
  EXPECT_FALSE(std::filesystem::exists(folder_));
  for (std::uint64_t seed = 1; ListEntries(folder_).size() < 2; ++seed) {
    ASSERT_TRUE(first->Search(*first->Choose(seed)).ok());
  }
  EXPECT_THAT(EntriesThatANewCampaignChooses(), ::testing::ElementsAreArray(ListEntries(folder_)));
  std::ofstream(std::filesystem::directory_iterator(folder_)->path(), std::ios::app) << "damage";
  EXPECT_EQ(EntriesThatANewCampaignChooses().size(), 1);
}

TEST_F(GuidedTest, EveryStrategyRepeatsWhatItSearched) {
  for (const std::string& name : StrategyNames()) {
    const std::unique_ptr<Strategy> strategy = Open(name);
    for (std::uint64_t seed = 1; seed <= 30; ++seed) {
      const Trial trial = *strategy->Choose(seed);
      EXPECT_EQ(strategy->Search(trial)->trace_hash, HashOfRepeat(name, trial)) << name;
    }
  }
}

}  // namespace
}  // namespace detsim::internal
