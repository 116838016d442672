#include "hold_batcher.h"

#include <gmock/gmock.h>

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "detsim/sim.h"

namespace detsim::holds {
namespace {

using std::chrono::seconds;
using ::testing::ElementsAre;

// Each letter is an object. Every batch takes a second to send.
struct Reconciling {
  void Run(std::size_t batch_size, Duration cancel_after = kForever) {
    Sim sim;
    sim.AddClient("manager", [&](Env& env) {
      Task task = env.Spawn("reconcile", [&] { Reconcile(env, batch_size); });
      env.WithTimeout(cancel_after, [&] { return task.Join(); }).IgnoreError();
    });
    EXPECT_FALSE(sim.Run().failure);
  }

  void Reconcile(Env& env, std::size_t batch_size) {
    HoldBatcher batcher(env, batch_size, [&](bool hold, const HoldBatcher::Objects& objects) {
      std::vector<std::string> names;
      for (const bucket::Metadata& object : objects) names.push_back(object.name());
      sent.push_back(Concat(hold ? "hold " : "clear ", absl::StrJoin(names, "")));
      const absl::Status slept = env.Sleep(seconds(1));
      return failing.contains(names.front()) ? absl::InternalError(names.front()) : slept;
    });
    const Instant start = env.Now();
    for (const char name : listed) {
      bucket::Metadata object;
      object.set_name(std::string(1, name));
      object.set_held(held.find(name) != std::string::npos);
      batcher.Reconcile(object, wanted.find(name) != std::string::npos);
    }
    listing_took = env.Now() - start;
    result = batcher.Finish();
    all_took = env.Now() - start;
  }

  std::string listed;
  std::string held;
  std::string wanted;
  std::set<std::string> failing;
  std::vector<std::string> sent;
  absl::Status result;
  Duration listing_took{};
  Duration all_took{};
};

TEST(HoldBatcher, ChangesOnlyTheHoldsThatAreWrong) {
  Reconciling run{.listed = "abcd", .held = "bc", .wanted = "ab"};
  run.Run(1000);
  EXPECT_TRUE(run.result.ok());
  EXPECT_THAT(run.sent, ElementsAre("hold a", "clear c"));
}

TEST(HoldBatcher, SendsOneBatchAtATimeWithoutStallingTheListing) {
  Reconciling run{.listed = "abcxyz", .held = "xyz", .wanted = "abc"};
  run.Run(2);
  EXPECT_THAT(run.sent, ElementsAre("hold ab", "clear xy", "hold c", "clear z"));
  EXPECT_EQ(run.listing_took, seconds(0));
  EXPECT_EQ(run.all_took, seconds(4));
}

TEST(HoldBatcher, AttemptsEveryBatchAndReturnsTheFirstError) {
  Reconciling run{.listed = "abc", .wanted = "abc", .failing = {"a", "b"}};
  run.Run(1);
  EXPECT_THAT(run.sent, ElementsAre("hold a", "hold b", "hold c"));
  EXPECT_EQ(run.result, absl::InternalError("a"));
}

TEST(HoldBatcher, SendsNoMoreOnceCancelled) {
  Reconciling run{.listed = "abcde", .wanted = "abcde"};
  run.Run(2, /*cancel_after=*/std::chrono::milliseconds(500));
  EXPECT_THAT(run.sent, ElementsAre("hold ab"));
  EXPECT_TRUE(absl::IsCancelled(run.result));
}

}  // namespace
}  // namespace detsim::holds
