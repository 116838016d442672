#ifndef DETSIM_HOLDS_TESTS_STORY_H_
#define DETSIM_HOLDS_TESTS_STORY_H_

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "detsim/bucket/client.h"
#include "detsim/holds/layout.h"
#include "detsim/sim.h"
#include "ledger.h"
#include "operator.h"
#include "variants.h"

namespace detsim::holds {

inline constexpr Duration kStoryRetention = std::chrono::hours(24);
// Past the second to which the manager knows the time.
inline constexpr Duration kClockTick = std::chrono::seconds(2);

template <class Message>
Message FromText(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

// A cluster without faults, and the verbs of a script that runs as its operator.
class Story {
 public:
  using Script = std::function<void(Story&)>;

  struct Options {
    std::string setup;  // A workload::Setup in text format.
    std::string variant = "fixed";
    Duration retention = kStoryRetention;
    // Empty to watch what follows a broken invariant.
    std::optional<Backups> checks = Backups::kTimely;
  };

  // Returns "<invariant>: <message>" for the first that breaks, or nothing.
  static std::string Tell(const Options& options, const Script& script) {
    Story story(options);
    story.sim.AddClient("operator", [&](Env& env) {
      story.env_ = &env;
      story.user.emplace(story.sim, env, story.ledger);
      script(story);
    });
    const std::optional<Failure>& failure = story.sim.Run().failure;
    return failure ? Concat(failure->invariant, ": ", failure->message) : "";
  }

  // Expects success, and returns the snapshot.
  const Snapshot& Backup(std::uint32_t task = 0) {
    const absl::StatusOr<BackupResult> result = user->Backup(task);
    EXPECT_TRUE(result.ok()) << result.status();
    return *ledger.running();
  }

  // An attempt that ends because the manager's next request with this label is lost.
  const Snapshot& BackupUntil(const std::string& label, std::uint32_t task = 0, int skip = 0) {
    const MessageTrap trap = sim.Drop({.from = "manager", .label = label, .skip = skip});
    EXPECT_FALSE(user->Backup(task).ok());
    EXPECT_EQ(trap.caught(), 1) << label;
    return *ledger.running();
  }

  void SetFilter(const std::string& filter, std::uint32_t task = 0) {
    EXPECT_TRUE(user->SetFilter(task, FromText<Filter>(filter)).ok());
  }

  void WaitOutRetention() { user->Wait(cluster.retention() + kClockTick); }
  absl::Status PurgeAfterRetention() {
    WaitOutRetention();
    return user->Purge();
  }
  void Settle() { CheckAtRest(sim, ledger, *user); }

  // Writes to the first bucket behind the manager's back.
  void Tamper(const bucket::WriteRequest& write) {
    const absl::Status status = bucket::Client(*env_, BucketNameOf(0)).Execute("tamper", write);
    EXPECT_TRUE(status.ok()) << status;
  }

  // The objects of all buckets that `keep` selects, sorted within each bucket.
  std::vector<std::string> Objects(const std::function<bool(const bucket::Object&)>& keep) {
    std::vector<std::string> names;
    for (const bucket::Storage& storage : cluster.buckets()) {
      for (const auto& [name, object] : storage.objects()) {
        if (keep(object)) names.push_back(name);
      }
    }
    return names;
  }
  std::vector<std::string> Stored() {
    return Objects([](const bucket::Object&) { return true; });
  }
  std::vector<std::string> Held() {
    return Objects([](const bucket::Object& object) { return object.held; });
  }

  Sim sim;
  Cluster& cluster;
  Ledger& ledger;
  std::optional<Operator> user;

 private:
  explicit Story(const Options& options)
      : cluster(sim.Make<Cluster>(sim, FromText<workload::Setup>(options.setup),
                                  BehaviourIn(Variants(), options.variant), options.retention)),
        ledger(sim.Make<Ledger>(sim, cluster)) {
    if (options.checks) AddSafetyChecks(sim, ledger, *options.checks);
  }

  Env* env_ = nullptr;
};

// Matches exactly the names of a snapshot's objects.
inline auto AreTheObjectsOf(const Snapshot& snapshot) {
  std::vector<std::string> names;
  names.reserve(snapshot.objects.size());
  for (const ObjectRef& object : snapshot.objects) names.push_back(object.name);
  return ::testing::UnorderedElementsAreArray(names);
}

inline void ExpectPasses(const Story::Options& options, const Story::Script& script) {
  EXPECT_EQ(Story::Tell(options, script), "") << options.variant;
}

// The script passes on `fixed`, and on each of `variants` fails with a message like `pattern`.
inline void ExpectBreaks(const std::vector<std::string>& variants, const std::string& pattern,
                         Story::Options options, const Story::Script& script) {
  ExpectPasses(options, script);
  for (const std::string& variant : variants) {
    options.variant = variant;
    EXPECT_THAT(Story::Tell(options, script), ::testing::ContainsRegex(pattern)) << variant;
  }
}

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_TESTS_STORY_H_
