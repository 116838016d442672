// What our model of upstream gets wrong, and the limits of `fixed`.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "story.h"

namespace detsim::holds {
namespace {

using std::chrono::hours;

TEST(Races, ResumingStage5ClearsTheRunsOwnDescriptors) {
  ExpectBreaks({"upstream", "resume-unholds"}, "^current-held: .*[.]json", {}, [](Story& story) {
    story.BackupUntil("reconcile dir");
    story.Backup();
  });
}

TEST(Races, ASecondInterruptionRewindsTheRun) {
  ExpectBreaks({"upstream", "resume-rewinds"}, "^resume-unblocked", {}, [](Story& story) {
    story.BackupUntil("upload files");
    story.BackupUntil("index");
    story.Backup();
  });
}

TEST(Races, AResumedStage3BlocksTheTaskUntilItsTagIsADayOld) {
  ExpectPasses({.variant = "upstream", .checks = {}}, [](Story& story) {
    const Snapshot& blocked = story.BackupUntil("record stage schema");
    story.user->Wait(hours(23));
    EXPECT_TRUE(absl::IsPermissionDenied(story.user->Backup().status()));
    story.user->Wait(hours(1));
    EXPECT_NE(story.Backup().name, blocked.name);
  });
}

TEST(Races, AMissingTwinFailsEveryLaterRun) {
  ExpectBreaks({"upstream", "missing-twin-wedges"}, "^backup-finishes: .*500", {},
               [](Story& story) {
                 const std::string twin = story.Backup().parts[0].temporary;
                 story.BackupUntil("clear old manifests");
                 story.WaitOutRetention();
                 EXPECT_TRUE(story.user->Intrude(0, twin).ok());
                 story.Settle();
               });
}

void ExpectAbandoned(const std::string& pattern, const Story::Script& change) {
  ExpectBreaks({"upstream", "abandoned-holds"}, pattern,
               {"dc2_nodes: 1 second_bucket: true extra_tasks: 1"}, [&](Story& story) {
                 story.Backup(1);
                 change(story);
                 story.Settle();
               });
}

TEST(Races, NothingClearsAfterADeletedTask) {
  ExpectAbandoned("^no-hold-leak: .*task-2 was deleted",
                  [](Story& story) { EXPECT_TRUE(story.user->DeleteTask(1).ok()); });
}

TEST(Races, NothingClearsABucketThatNoNodeUses) {
  ExpectAbandoned("^no-hold-leak: .*dc2/node-2 was removed",
                  [](Story& story) { story.cluster.RemoveNode(1); });
}

TEST(Races, NothingClearsTheOldSchemaOnceSchemasAreSkipped) {
  ExpectAbandoned("^marker-last: .*hold on schema/",
                  [](Story& story) { story.SetFilter("skip_schema: true", 1); });
}

TEST(Races, WithoutDefaultHoldsAnAbortedRunLeavesNoMarker) {
  ExpectBreaks({"upstream", "unmarked-holds"}, "^no-hold-leak: .*was dropped",
               {"no_default_hold: true"}, [](Story& story) {
                 story.BackupUntil("upload files");
                 story.cluster.DropTable(0);
                 story.user->Wait(hours(25));
                 story.Settle();
               });
}

TEST(Races, AJobThatOutlivesItsManagerClearsWhatALaterRunNeeds) {
  ExpectBreaks({"upstream", "late-clear"}, "^current-held: .*ks2/table-2",
               {"extra_tables: 1 extra_tasks: 1"}, [](Story& story) {
                 story.Backup(0);
                 story.SetFilter("keyspaces: 'ks1'");
                 // The dir's listing passes, and the batch that clears it is held up.
                 MessageTrap job =
                     story.sim.Hold({.from = "manager", .label = "clear vanished dir", .skip = 1});
                 EXPECT_FALSE(story.user->Backup(0).ok());
                 story.sim.node("manager").Restart();
                 story.Backup(1);
                 job.Release();
                 story.user->Wait(hours(1));
               });
}

TEST(Races, AnotherTaskRunsBetweenTwoAttempts) {
  ExpectBreaks({"upstream", "resumed-unheld"}, "^current-held", {"extra_tasks: 1"},
               [](Story& story) {
                 story.BackupUntil("upload files", 1);
                 story.Backup(0);
                 story.Backup(1);
               });
}

// Leaves an expired snapshot to a purge in which one request is lost.
void PurgeWithout(Story& story, const std::string& label) {
  story.Backup();
  story.Backup();
  story.sim.Drop({.from = "manager", .label = label});
  story.PurgeAfterRetention().IgnoreError();
}

TEST(Races, AFailedDeleteOrphansASchema) {
  ExpectBreaks({"upstream", "orphaned-schema"}, "^purge-drains: .*schema/", {}, [](Story& story) {
    PurgeWithout(story, "delete schema");
    story.Settle();
  });
}

TEST(Races, AHalfPurgedSnapshotIsRestoredInPart) {
  ExpectBreaks({"upstream", "partial-restore"}, "^restore-exact: .*node-2.* 0 times",
               {"extra_nodes: 1"}, [](Story& story) {
                 PurgeWithout(story, "delete manifest");
                 story.Settle();
               });
}

TEST(Races, TwoDeletesEachKeepAFileForTheOthersSnapshot) {
  ExpectBreaks({"upstream", "overlapping-deletes"}, "^purge-drains: .*Data[.]db",
               {"extra_keep_count: 2"}, [](Story& story) {
                 story.Backup();
                 story.Backup();
                 story.cluster.Write(0, /*compact=*/true);
                 story.Backup();
                 story.WaitOutRetention();
                 const auto both = std::make_shared<workload::Op>(FromText<workload::Op>(
                     "delete_snapshot { snapshot: 1 extra_snapshots: 1 separately: true }"));
                 story.user->PerformWorkload({.operations = {{1, both}}});
                 story.Settle();
               });
}

// ---- over-release-heals, without the assumption of timely backups.

constexpr char kExposed[] = "^over-release-heals: .* can be deleted";

// Two tasks back up on their periods for four weeks, the first an hour after the second, while the
// table is compacted before each run.
std::string BackUpPeriodically(int first_days, int second_days, int retention_days) {
  const Story::Options options = {.setup = "extra_tasks: 1",
                                  .retention = std::chrono::days(retention_days),
                                  .checks = Backups::kAtAnyTime};
  return Story::Tell(options, [&](Story& story) {
    for (int day = 0; day < 28; ++day) {
      for (const std::uint32_t task : {1U, 0U}) {
        const Duration due = std::chrono::days(day) + hours(task == 0 ? 1 : 0);
        story.user->Wait(due - story.sim.Now());
        if (day % (task == 0 ? first_days : second_days) != 0) continue;
        story.cluster.Write(0, /*compact=*/true);
        story.Backup(task);
      }
    }
  });
}

TEST(OverRelease, HealsExactlyIfNoTasksPeriodExceedsTheRetention) {
  for (const int retention : {2, 3, 7}) {
    for (const int period : {1, 2, 3, 4, 7, 8}) {
      const std::string outcome = BackUpPeriodically(1, period, retention);
      EXPECT_EQ(outcome.starts_with(kOverReleaseHeals), period > retention)
          << "period " << period << ", retention " << retention << ": " << outcome;
      EXPECT_EQ(outcome.empty(), period <= retention);
    }
  }
}

TEST(OverRelease, ASingleTaskMayHaveAnyPeriod) {
  ExpectPasses({.checks = Backups::kAtAnyTime}, [](Story& story) {
    for (int run = 0; run < 3; ++run) {
      story.cluster.Write(0, /*compact=*/true);
      story.Backup();
      story.user->Wait(std::chrono::days(30));
    }
  });
}

TEST(OverRelease, RunsThatKeepFailingExposeTheLastGoodSnapshot) {
  const auto script = [](Story& story) {
    const std::string sstable = story.Backup().parts[0].sstables[0];
    story.cluster.Write(0, /*compact=*/true);
    story.BackupUntil("upload files");
    story.WaitOutRetention();
    EXPECT_TRUE(story.user->Intrude(0, sstable).ok());
  };
  ExpectPasses({}, script);
  EXPECT_THAT(Story::Tell({.checks = Backups::kAtAnyTime}, script),
              ::testing::ContainsRegex(kExposed));
}

TEST(OverRelease, WithoutDefaultHoldsNewFilesHaveOnlyTheRetentionPeriod) {
  EXPECT_THAT(Story::Tell({.setup = "no_default_hold: true", .checks = Backups::kAtAnyTime},
                          [](Story& story) {
                            story.Backup();
                            story.WaitOutRetention();
                          }),
              ::testing::StartsWith(kNewestProtected));
}

}  // namespace
}  // namespace detsim::holds
