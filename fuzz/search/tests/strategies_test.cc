#include <filesystem>
#include <fstream>

#include "detsim/internal/decide/guided.h"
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
  for (const std::string& strategy : StrategyNames()) {
    EXPECT_TRUE(FirstFailingSeed(subject, 200, strategy)) << strategy;
  }
}

TEST(Strategies, ConflictFindsOneReaderAmongAHundredWriters) {
  const Scenario scenario = HalfMadeUpdate(100);
  EXPECT_TRUE(FirstFailingSeed({&scenario, "fixed", {}}, 100, "conflict"));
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
  for (const std::string& strategy : StrategyNames()) {
    for (std::uint64_t seed = 1; seed <= 30; ++seed) {
      EXPECT_FALSE(RunSeed(seed, build, strategy).failure) << strategy << " " << seed;
    }
  }
}

TEST(Strategies, AnUnknownNameIsRefused) {
  EXPECT_THROW(RunSeed(1, [](Sim&) {}, "pcr"), std::invalid_argument);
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

  const Scenario scenario_{.name = "lock", .build = BuildCombinationLock};
  const Subject subject_{&scenario_, "fixed", {}};
  const std::filesystem::path folder_ = ::testing::TempDir() + Concat("detsim-corpus-", getpid());
};

TEST_F(GuidedTest, ReachesWhatBlindSearchDoesNotAndRepeatsItFromTheFolder) {
  constexpr std::uint64_t kRuns = 60'000;
  EXPECT_FALSE(FirstFailingSeed(subject_, kRuns));
  const std::unique_ptr<Guide> guide = *Guide::Open(subject_, folder_);
  for (std::uint64_t seed = 1; seed <= kRuns; ++seed) {
    const std::uint64_t entry = guide->ChooseEntry(seed);
    const Verdict verdict = *guide->Run(seed, entry);
    if (!verdict.failure) continue;
    EXPECT_EQ(ExecuteGuided(subject_, folder_, seed, entry)->trace_hash, verdict.trace_hash);
    return;
  }
  FAIL() << "the lock stayed shut, with " << guide->features() << " wheels turned";
}

TEST_F(GuidedTest, KeepsItsCorpusBetweenCampaignsAndPassesOverDamage) {
  const std::unique_ptr<Guide> first = *Guide::Open(subject_, folder_);
  for (std::uint64_t seed = 1; first->entries() < 2; ++seed) {
    ASSERT_TRUE(first->Run(seed, first->ChooseEntry(seed)).ok());
  }
  EXPECT_EQ((*Guide::Open(subject_, folder_))->features(), first->features());
  std::ofstream(std::filesystem::directory_iterator(folder_)->path(), std::ios::app) << "damage";
  EXPECT_EQ((*Guide::Open(subject_, folder_))->entries(), 1);
}

}  // namespace
}  // namespace detsim::internal
