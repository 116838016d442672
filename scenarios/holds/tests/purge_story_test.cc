// Twins and lone temporaries in purge, delete, validate and restore.

#include <string>

#include "story.h"

namespace detsim::holds {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Purge, RemovesASupersededSnapshotWithItsTwin) {
  ExpectPasses({}, [](Story& story) {
    const Part first = story.Backup().parts[0];
    story.cluster.Write(0, /*compact=*/true);
    story.user->Wait(std::chrono::hours(24));
    const Snapshot& second = story.Backup();
    EXPECT_TRUE(first.HasRegular() && first.HasTemporary()) << "they have just been released";
    EXPECT_TRUE(story.PurgeAfterRetention().ok());
    EXPECT_THAT(story.Stored(), AreTheObjectsOf(second));
  });
}

TEST(Purge, KeepsASnapshotWithinPolicyThoughItHasATwin) {
  ExpectBreaks({"twin-is-stale"}, "^kept-intact: .*within its task's policy",
               {"extra_keep_count: 6"}, [](Story& story) {
                 const Snapshot& first = story.Backup();
                 story.Backup();
                 EXPECT_TRUE(story.PurgeAfterRetention().ok());
                 EXPECT_FALSE(first.lost_object);
               });
}

TEST(Purge, SparesASnapshotWhoseTwinAnOperatorHolds) {
  ExpectPasses({}, [](Story& story) {
    const Snapshot& first = story.Backup();
    story.Backup();
    story.Tamper(bucket::SetHold(first.parts[0].temporary, true));
    EXPECT_TRUE(story.PurgeAfterRetention().ok());
    EXPECT_FALSE(first.lost_object);
  });
}

TEST(Delete, RefusesAProtectedSnapshotAndLaterRemovesItAll) {
  ExpectPasses({"extra_keep_count: 6"}, [](Story& story) {
    const Snapshot& first = story.Backup();
    const Snapshot& second = story.Backup();
    EXPECT_TRUE(absl::IsFailedPrecondition(story.user->Delete({first.name})));
    EXPECT_FALSE(first.lost_object);
    story.WaitOutRetention();
    EXPECT_TRUE(absl::IsFailedPrecondition(story.user->Delete({second.name})));
    EXPECT_TRUE(story.user->Delete({first.name}).ok());
    EXPECT_THAT(story.Stored(), AreTheObjectsOf(second));
    EXPECT_TRUE(absl::IsNotFound(story.user->Delete({first.name})));
  });
}

TEST(Validate, ReportsMissingAndStrayFilesButNotThoseOfAnUnfinishedRun) {
  ExpectPasses({"extra_keep_count: 6"}, [](Story& story) {
    const Snapshot& first = story.Backup();
    story.cluster.Write(0, /*compact=*/true);
    story.Backup();
    story.WaitOutRetention();
    story.cluster.Write(0);
    story.BackupUntil("upload files");
    const Validation sound = story.user->Validate().value();
    EXPECT_THAT(sound.broken(), IsEmpty());
    EXPECT_THAT(sound.orphans(), IsEmpty());

    const std::string stray = first.parts[0].dirs[0] + "stray";
    story.Tamper(bucket::Put(stray, ""));
    EXPECT_TRUE(story.user->Intrude(0, first.parts[0].sstables[0]).ok());
    story.user->Wait(kClockTick);
    const Validation damaged = story.user->Validate().value();
    EXPECT_THAT(damaged.broken(), ElementsAre(first.name));
    EXPECT_THAT(damaged.orphans(), ElementsAre(stray));
  });
}

TEST(Validate, AFileThatAppearsDuringTheScanIsNoOrphan) {
  ExpectPasses({}, [](Story& story) {
    story.sim.OnSend([&story](const SentMessage& message) {
      if (message.label != "list files" || message.is_reply) return;
      bucket::Storage& storage = story.cluster.buckets().front();
      storage.Apply(bucket::Put("sst/new", ""), story.sim.WallNow()).IgnoreError();
    });
    EXPECT_THAT(story.user->Validate().value().orphans(), IsEmpty());
    story.user->Wait(kClockTick);
    EXPECT_THAT(story.user->Validate().value().orphans(), ElementsAre("sst/new"));
  });
}

class RestoreStory : public ::testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(, RestoreStory, ::testing::Bool(),
                         [](const auto& kind) { return kind.param ? "OneToOne" : "OnAnyNode"; });

TEST_P(RestoreStory, LoadsEachFileOnce) {
  ExpectBreaks(
      {"twin-restored"}, "^restore-exact: .* 2 times", {"dc2_nodes: 1 extra_tables: 1"},
      [](Story& story) { EXPECT_TRUE(story.user->Restore(story.Backup().name, GetParam()).ok()); });
}

TEST_P(RestoreStory, NeverReadsATwin) {
  ExpectPasses({"no_default_hold: true", "upstream"}, [](Story& story) {
    const Snapshot& snapshot = story.Backup();
    story.WaitOutRetention();
    story.Tamper(bucket::Put(snapshot.parts[0].temporary, "garbage"));
    EXPECT_TRUE(story.user->Restore(snapshot.name, GetParam()).ok());
    EXPECT_THAT(story.user->Validate().value().broken(), IsEmpty());
  });
}

TEST_P(RestoreStory, RejectsALoneTemporary) {
  ExpectBreaks({"twin-restored"}, "^restore-exact: .*never complete", {"extra_nodes: 1"},
               [](Story& story) {
                 const Snapshot& partial = story.BackupUntil("promote manifest");
                 EXPECT_THAT(story.user->Restore(partial.name, GetParam()).ToString(),
                             HasSubstr("has only a temporary manifest"));
               });
}

TEST_P(RestoreStory, OnlyOneToOneNeedsTheOriginalNodes) {
  ExpectPasses({"extra_nodes: 1"}, [](Story& story) {
    const Snapshot& snapshot = story.Backup();
    story.cluster.RemoveNode(1);
    EXPECT_EQ(story.user->Restore(snapshot.name, GetParam()).ok(), !GetParam());
  });
}

}  // namespace
}  // namespace detsim::holds
