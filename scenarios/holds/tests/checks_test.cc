// Forges the answers and the damage that no variant gives, to show that the checks would notice.

#include <functional>
#include <string>

#include "replies.h"
#include "story.h"

namespace detsim::holds {
namespace {

// The invariant that breaks. The script starts after two backups that share no sstable.
std::string Broken(
    const std::function<void(Story&, const Snapshot& first, const Snapshot& second)>& script) {
  const std::string failure =
      Story::Tell({"extra_keep_count: 6 extra_tasks: 1"}, [&](Story& story) {
        const Snapshot& first = story.Backup();
        story.cluster.Write(0, /*compact=*/true);
        script(story, first, story.Backup());
      });
  return failure.substr(0, failure.find(':'));
}

BackupResult ResultOf(const Snapshot& snapshot, bool resumed) {
  BackupResult result;
  result.set_snapshot(snapshot.name);
  result.set_resumed(resumed);
  return result;
}

TEST(HoldChecks, WhatIsAcknowledgedMustHaveHappened) {
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot& second) {
              ExpectBackup(story.sim, story.ledger, "task-1")(ResultOf(second, /*resumed=*/false));
            }),
            kRepliesTruthful);
  EXPECT_EQ(Broken([](Story& story, const Snapshot& first, const Snapshot&) {
              ExpectDelete(story.sim, story.ledger, {first.name})(Done());
            }),
            kRepliesTruthful);
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot&) {
              ExpectDeleteTask(story.sim, story.ledger, "task-2")(Done());
            }),
            kRepliesTruthful);
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot&) {
              TaskSpec spec = story.cluster.SpecOf(1);
              spec.set_disabled(true);
              ExpectPutTask(story.sim, story.ledger, spec)(Done());
            }),
            kRepliesTruthful);
}

TEST(HoldChecks, OnlyAnUnfinishedRunCanBeResumed) {
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot& second) {
              ExpectBackup(story.sim, story.ledger, "task-1")(ResultOf(second, /*resumed=*/true));
            }),
            kRepliesTruthful);
}

TEST(HoldChecks, ARefusalMustBeTrue) {
  EXPECT_EQ(Broken([](Story& story, const Snapshot& first, const Snapshot&) {
              story.user->Wait(2 * kStoryRetention);
              ExpectDelete(story.sim, story.ledger,
                           {first.name})(absl::FailedPreconditionError(""));
            }),
            kRepliesTruthful);
  EXPECT_EQ(Broken([](Story& story, const Snapshot& first, const Snapshot&) {
              RestoreRequest request;
              request.set_snapshot(first.name);
              ExpectRestore(story.sim, story.ledger, request)(absl::NotFoundError(""));
            }),
            kRepliesTruthful);
}

TEST(HoldChecks, ValidationMustReportAllTheDamageAndNoMore) {
  const auto validate = [](Story& story, const std::string& broken, const std::string& orphan) {
    Validation validation;
    if (!broken.empty()) validation.add_broken(broken);
    if (!orphan.empty()) validation.add_orphans(orphan);
    ExpectValidation(story.sim, story.ledger)(validation);
  };
  EXPECT_EQ(
      Broken([&](Story& story, const Snapshot&, const Snapshot&) { validate(story, "", ""); }), "");
  EXPECT_EQ(Broken([&](Story& story, const Snapshot& first, const Snapshot&) {
              validate(story, first.name, "");
            }),
            kValidateTruthful);
  EXPECT_EQ(Broken([&](Story& story, const Snapshot& first, const Snapshot&) {
              validate(story, "", first.parts[0].sstables[0]);
            }),
            kValidateTruthful);
  EXPECT_EQ(Broken([&](Story& story, const Snapshot& first, const Snapshot&) {
              story.WaitOutRetention();
              EXPECT_TRUE(story.user->Intrude(0, first.parts[0].sstables[0]).ok());
              validate(story, "", "");
            }),
            kValidateTruthful);
  EXPECT_EQ(Broken([&](Story& story, const Snapshot&, const Snapshot&) {
              story.Tamper(bucket::Put("sst/stray", ""));
              story.WaitOutRetention();
              validate(story, "", "");
            }),
            kValidateTruthful);
}

TEST(HoldChecks, AskingForADeleteDoesNotExcuseItFromAProtectedSnapshot) {
  EXPECT_EQ(Broken([](Story& story, const Snapshot& first, const Snapshot&) {
              story.Tamper(bucket::SetHold(first.parts[0].manifest, true));
              story.WaitOutRetention();
              ExpectDelete(story.sim, story.ledger, {first.name});
              story.Tamper(bucket::Delete(first.parts[0].sstables[0]));
            }),
            kKeptIntact);
}

TEST(HoldChecks, AnExposureIsNotExcusedOnceABackupHasBeenAcknowledged) {
  const auto expose = [](bool backed_up) {
    return Broken([=](Story& story, const Snapshot&, const Snapshot& second) {
      story.cluster.Write(0, /*compact=*/true);
      story.Backup(1);
      ExpectBackup(story.sim, story.ledger, "task-1")(absl::UnavailableError(""));
      if (backed_up) {
        ExpectBackup(story.sim, story.ledger, "task-1")(ResultOf(second, /*resumed=*/true));
      }
      story.WaitOutRetention();
    });
  };
  EXPECT_EQ(expose(/*backed_up=*/false), "");
  EXPECT_EQ(expose(/*backed_up=*/true), kOverReleaseHeals);
}

TEST(HoldChecks, ARestoreCannotHaveLoadedAMissingFile) {
  EXPECT_EQ(Broken([](Story& story, const Snapshot& first, const Snapshot&) {
              story.WaitOutRetention();
              EXPECT_TRUE(story.user->Intrude(0, first.parts[0].sstables[0]).ok());
              story.cluster.nodes()[0].disk.loaded[{0, 0}] = first.parts[0].sstables;
              RestoreRequest request;
              request.set_snapshot(first.name);
              ExpectRestore(story.sim, story.ledger, request)(Done());
            }),
            kRestoreExact);
}

// Sends `request` from the manager's node to nobody, and then backs up.
template <class Request>
void BackUpAfterSending(Story& story, const Request& request) {
  story.sim.node("manager").Spawn("stray", [request](Env& env) {
    RpcClient(env, "node-1", 1).Call(Method<Request, Done>{"stray"}, request).IgnoreError();
  });
  story.user->Backup().IgnoreError();
}

TEST(HoldChecks, NoRequestMayOutliveItsAttempt) {
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot&) {
              ObjectRequest removal;
              *removal.mutable_write() = bucket::Delete("sst/none");
              BackUpAfterSending(story, removal);
            }),
            kAttemptsFenced);
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot&) {
              MoveRequest upload;
              upload.set_expires(bucket::ToWire(story.sim.WallNow() + std::chrono::hours(1)));
              BackUpAfterSending(story, upload);
            }),
            kAttemptsFenced);
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot& second) {
              const ObjectRef& held = second.objects.front();
              HoldBatch clear;
              clear.set_bucket(BucketNameOf(0));
              clear.set_kind(bucket::WriteRequest::CLEAR);
              HoldBatch::Object& listed = *clear.add_objects();
              listed.set_name(held.name);
              listed.set_generation(held.Find()->generation);
              listed.set_metageneration(held.Find()->metageneration);
              BackUpAfterSending(story, clear);
            }),
            kAttemptsFenced);
}

TEST(HoldChecks, AMisuseMustBeRefused) {
  EXPECT_EQ(Broken([](Story& story, const Snapshot&, const Snapshot&) {
              JudgeMisuse(story.sim, "misuse", absl::OkStatus());
            }),
            kRepliesTruthful);
}

// The failure, if `variant` backs up twice without default holds and `between` runs in between.
std::string AfterSteps(const std::string& variant, const Story::Script& between = [](Story&) {}) {
  return Story::Tell({.setup = "no_default_hold: true", .variant = variant, .checks = std::nullopt},
                     [&](Story& story) {
                       CheckSteps(story.sim, story.ledger);
                       story.user->Backup().IgnoreError();
                       between(story);
                       story.user->Backup().IgnoreError();
                     });
}

TEST(HoldSteps, ALapseFailsBeforeItHasDoneAnyHarm) {
  using ::testing::HasSubstr;
  EXPECT_EQ(AfterSteps("fixed"), "");
  EXPECT_THAT(AfterSteps("late-upload"), HasSubstr("without an expiry"));
  EXPECT_THAT(AfterSteps("clock-stamped-records"), HasSubstr("without a condition"));
  EXPECT_THAT(AfterSteps("unmarked-holds"), HasSubstr("stage 3 has not held"));
  EXPECT_THAT(
      AfterSteps("abandoned-holds", [](Story& story) { story.SetFilter("skip_schema: true"); }),
      HasSubstr("has left a hold on schema/"));
  EXPECT_THAT(AfterSteps("fixed",
                         [](Story& story) {
                           story.WaitOutRetention();
                           const std::string twin = story.ledger.running()->parts[0].temporary;
                           story.Tamper(bucket::SetHold(twin, false));
                           story.WaitOutRetention();
                           story.Tamper(bucket::Delete(twin));
                         }),
              HasSubstr("was deleted before"));
}

TEST(HoldChecks, ABackupMustStoreWhatItsNodesHave) {
  const auto with_disk_edited_at = [](const std::string& label,
                                      const std::function<void(Files&)>& edit) {
    return Broken([&](Story& story, const Snapshot&, const Snapshot&) {
      story.cluster.Write(0, /*compact=*/true);
      story.sim.OnSend([&](const SentMessage& message) {
        if (message.label != label || message.is_reply) return;
        edit(story.cluster.nodes()[0].disk.snapshots.rbegin()->second.dirs.begin()->second);
      });
      story.user->Backup().IgnoreError();
    });
  };
  EXPECT_EQ(
      with_disk_edited_at("upload files", [](Files& files) { files.begin()->second = "other"; }),
      kBackupExact);
  EXPECT_EQ(
      with_disk_edited_at("record stage index", [](Files& files) { files.erase(files.begin()); }),
      kBackupExact);
}

}  // namespace
}  // namespace detsim::holds
