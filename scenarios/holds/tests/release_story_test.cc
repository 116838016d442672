// How holds move from one snapshot to the next.

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <map>
#include <string>

#include "story.h"

namespace detsim::holds {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr char kTwoDatacenters[] = "extra_nodes: 1 dc2_nodes: 1 extra_tables: 1 toc_files: true";

// Only `current` is held, and the rest expires a retention period after its run.
void ExpectHoldsMovedTo(Story& story, const Snapshot& current) {
  EXPECT_THAT(story.Held(), AreTheObjectsOf(current));
  const WallTime now = story.sim.WallNow();
  EXPECT_THAT(story.Objects([&](const bucket::Object& object) {
    const WallTime released = object.retained_until - kStoryRetention;
    return object.held || released < current.taken || released > now;
  }),
              AreTheObjectsOf(current));
}

TEST(Release, ABackupHoldsAgainWhatWasClearedByHandAndReleasesTheRest) {
  ExpectPasses({.setup = kTwoDatacenters, .checks = {}}, [](Story& story) {
    story.Backup();
    for (const std::string& name : story.Stored()) {
      if (name.ends_with("TOC.txt")) story.Tamper(bucket::SetHold(name, false));
    }
    story.cluster.Write(0);
    const Snapshot& second = story.Backup();
    ExpectHoldsMovedTo(story, second);
    EXPECT_THAT(story.Held(), Contains(second.parts[0].temporary));
    EXPECT_THAT(story.Held(), Contains(SchemaName(second.name)));
  });
}

TEST(Release, ADroppedTableAndALeftOutDatacenterAreReleasedAndThenPurged) {
  for (const char* variant : {"fixed", "upstream"}) {
    ExpectPasses({kTwoDatacenters, variant}, [](Story& story) {
      story.Backup();
      story.cluster.DropTable(1);
      story.cluster.Write(0);
      story.SetFilter("datacenters: 'dc1'");
      const Snapshot& second = story.Backup();
      ExpectHoldsMovedTo(story, second);
      EXPECT_TRUE(story.PurgeAfterRetention().ok());
      EXPECT_THAT(story.Stored(), AreTheObjectsOf(second));
    });
  }
}

// Two backups with `change` between them.
void ExpectLeakWithoutVanishedRelease(const std::string& pattern, const Story::Script& change) {
  ExpectBreaks({"no-vanished-release"}, pattern, {kTwoDatacenters}, [&](Story& story) {
    story.Backup();
    change(story);
    const Snapshot& second = story.Backup();
    story.Settle();
    EXPECT_FALSE(second.Listed());
  });
}

TEST(Release, ADroppedTableIsReleased) {
  ExpectLeakWithoutVanishedRelease("^marker-last: .*table-1/v1/me-.* ks1/table-1/v1 was dropped",
                                   [](Story& story) { story.cluster.DropTable(0); });
}

TEST(Release, ARemovedNodeIsReleased) {
  ExpectLeakWithoutVanishedRelease("^no-hold-leak: .*sst/dc1/node-2/.* dc1/node-2 was removed",
                                   [](Story& story) { story.cluster.RemoveNode(1); });
}

TEST(Release, AFilteredOutKeyspaceIsReleased) {
  ExpectLeakWithoutVanishedRelease("^marker-last: .*ks2/table-2/v2 was left out by the keyspace",
                                   [](Story& story) { story.SetFilter("keyspaces: 'ks1'"); });
}

TEST(Release, ALeakedDirMakesEveryPurgeFail) {
  ExpectPasses({.variant = "no-vanished-release", .checks = {}}, [](Story& story) {
    story.Backup();
    story.cluster.DropTable(0);
    story.Backup();
    for (int i = 0; i < 2; ++i) {
      EXPECT_THAT(story.PurgeAfterRetention().ToString(), HasSubstr("403 objectUnderActiveHold"));
    }
  });
}

TEST(Release, ADatacenterThatComesBackIsHeldAgain) {
  ExpectBreaks({"no-rehold"}, "^current-held: .*sst/dc2/", {kTwoDatacenters}, [](Story& story) {
    story.Backup();
    story.SetFilter("datacenters: 'dc1'");
    ExpectHoldsMovedTo(story, story.Backup());
    story.SetFilter("");
    const Snapshot& third = story.Backup();
    EXPECT_THAT(story.Held(), AreTheObjectsOf(third));
  });
}

TEST(Release, AFileThatIsNotHeldAgainExpiresBeforeItsSnapshot) {
  ExpectBreaks({"no-rehold"}, "^worm-floor: .*sst/dc2/", {kTwoDatacenters}, [](Story& story) {
    story.Backup();
    story.SetFilter("datacenters: 'dc1'");
    story.Backup();
    story.SetFilter("");
    story.BackupUntil("reconcile schemas");
    story.WaitOutRetention();
  });
}

TEST(Release, ADatacenterThatWasPurgedMeanwhileIsUploadedAgain) {
  ExpectPasses({kTwoDatacenters}, [](Story& story) {
    story.Backup();
    story.cluster.BeginOutage(2);
    story.Backup();
    story.cluster.EndOutage(2);
    EXPECT_TRUE(story.PurgeAfterRetention().ok());
    EXPECT_THAT(story.Stored(), ::testing::Not(Contains(HasSubstr("/dc2/"))));
    const Snapshot& third = story.Backup();
    EXPECT_TRUE(story.user->Restore(third.name).ok());
    EXPECT_EQ(third.parts.size(), 3);
  });
}

TEST(Release, TwoTasksShareSstablesAndEachClearsTheOthersDescriptor) {
  ExpectPasses({"extra_tasks: 1"}, [](Story& story) {
    const Snapshot& first = story.Backup(0);
    const Snapshot& second = story.Backup(1);
    EXPECT_EQ(first.parts[0].sstables, second.parts[0].sstables);
    EXPECT_THAT(story.Objects([](const bucket::Object& object) { return !object.held; }),
                ::testing::ElementsAre(first.parts[0].dirs[0] + DescriptorName(first.name)));
  });
}

// The hold changes and stage 8's downloads that the manager has asked for.
std::map<std::string, int>& CountRequests(Story& story) {
  auto& counts = story.sim.Make<std::map<std::string, int>>();
  story.sim.OnSend([&counts](const SentMessage& message) {
    if (message.from != "manager" || message.is_reply) return;
    ++counts[std::string(message.label)];
    if (const auto* batch = message.As<HoldBatch>()) {
      for (const HoldBatch::Object& object : batch->objects()) ++counts[object.name()];
    }
  });
  return counts;
}

TEST(Release, AfterADropTheSecondTaskListsTheDirAndClearsNothing) {
  ExpectPasses({"extra_tasks: 1"}, [](Story& story) {
    const std::string sstable = story.Backup(0).parts[0].sstables[0];
    story.Backup(1);
    story.cluster.DropTable(0);
    std::map<std::string, int>& counts = CountRequests(story);
    story.Backup(0);
    EXPECT_EQ(counts["clear vanished dir"], 2) << "a listing and a batch";
    story.Backup(1);
    EXPECT_EQ(counts["clear vanished dir"], 3);
    EXPECT_EQ(counts[sstable], 1);
    story.Settle();
  });
}

TEST(Release, OnlyDepartingObjectsGetARequestAndOnlyHeldManifestsAreRead) {
  const Story::Options options = {"extra_nodes: 1 extra_tables: 1 extra_keep_count: 6"};
  ExpectBreaks({"reread-all"}, "^minimal-requests: .*old and unheld", options, [](Story& story) {
    std::map<std::string, int>& counts = CountRequests(story);
    const Part first = story.Backup().parts[0];
    EXPECT_EQ(counts[std::string(kReadDirs.text())], 0);
    story.cluster.Write(1, /*compact=*/true);
    story.Backup();
    story.Backup();
    EXPECT_EQ(counts[std::string(kReadDirs.text())], 8) << "two runs, two nodes, old and current";
    EXPECT_EQ(counts[first.sstables[0]], 0);
    EXPECT_EQ(counts[first.sstables[1]], 1);
  });
}

TEST(Release, AnIntegerNumberedSstableWithOtherContentIsRefused) {
  ExpectPasses({"integer_sstables: true"}, [](Story& story) {
    story.Backup();
    story.Backup();
    story.cluster.ReuseNumber(0);
    EXPECT_THAT(story.user->Backup().status().ToString(),
                HasSubstr("me-1-big-Data.db differs from the local sstable"));
    EXPECT_FALSE(story.ledger.running()->complete);
  });
}

TEST(Release, ClearingManifestsEarlyLeaksOnceTheRunIsInterrupted) {
  const auto interrupted_at = [](const char* label) {
    return [label](Story& story) {
      story.Backup();
      story.cluster.DropTable(0);
      story.BackupUntil(label);
      story.Settle();
    };
  };
  ExpectBreaks({"manifests-first"}, "^no-hold-leak: .*was dropped", {.checks = {}},
               interrupted_at("clear vanished dir"));
  // A held twin leads the next run back to its manifest, so this leak does not last.
  ExpectBreaks({"twin-last"}, "^marker-last: .*its twin", {}, interrupted_at("clear twin"));
}

std::int64_t PeakDirEntries(const std::string& variant, int nodes) {
  std::int64_t peak = 0;
  const std::string setup = Concat("extra_tables: 4 extra_nodes: ", nodes - 1);
  ExpectPasses({.setup = setup, .variant = variant, .checks = {}}, [&](Story& story) {
    story.sim.OnGauge([&](const GaugeReading& gauge) { peak = std::max(peak, gauge.value); });
    story.Backup();
    story.Backup();
  });
  std::cout << variant << ", " << nodes << " nodes: " << peak << " dir entries\n";
  return peak;
}

TEST(Release, DirEntriesStayFlatOnlyWhenNodesAreTakenOneByOne) {
  for (const int nodes : {12, 48, 120}) {
    EXPECT_EQ(PeakDirEntries("fixed", nodes), 12 * 5);
    EXPECT_EQ(PeakDirEntries("cluster-wide-sets", nodes), nodes * 5);
  }
}

}  // namespace
}  // namespace detsim::holds
