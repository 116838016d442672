#include "catalog.h"

#include <gmock/gmock.h>

#include <chrono>
#include <string>
#include <vector>

#include "detsim/holds/layout.h"
#include "purge.h"
#include "release.h"

namespace detsim::holds {
namespace {

using std::chrono::days;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr WallTime kToday{std::chrono::sys_days(std::chrono::year(2024) / 3 / 1)};

class CatalogTest : public ::testing::Test {
 protected:
  void List(const std::string& name, bool held, const std::string& bucket = "bucket") {
    bucket::Metadata object;
    object.set_name(name);
    object.set_held(held);
    AddToCatalog(catalog_, bucket, object);
  }

  // Lists an expired manifest of task "t" with its twin, and returns its snapshot.
  std::string ListPair(int age_in_days, bool twin_held = false) {
    std::string snapshot = SnapshotName("t", TagAt(kToday - days(age_in_days)));
    List(ManifestName("dc/n", snapshot), false);
    List(TemporaryOf(ManifestName("dc/n", snapshot)), twin_held);
    return snapshot;
  }

  std::vector<std::string> OldHeld() const {
    std::vector<std::string> names;
    for (const ListedManifest* old : GroupManifests(catalog_, {"t,9", {"t"}}).old_held) {
      names.push_back(old->object.name());
    }
    return names;
  }

  SnapshotSet Purged(std::uint32_t keep_count, std::uint32_t keep_days,
                     const std::string& name = "t") const {
    TaskRecord task;
    task.spec.set_name(name);
    task.spec.set_keep_count(keep_count);
    task.spec.set_keep_days(keep_days);
    return SnapshotsToPurge(catalog_, {task}, kToday, {});
  }

  Catalog catalog_;
};

TEST_F(CatalogTest, AHeldTwinMarksItsManifestOnlyWhereThatIsAskedFor) {
  List("meta/dc/n/t,1", false);
  List("meta/dc/n/t,1.tmp", true);
  EXPECT_THAT(OldHeld(), IsEmpty());
  EXPECT_EQ(GroupManifests(catalog_, {.current = "t,9", .tasks = {"t"}, .twins_mark = true})
                .old_held.size(),
            1);
}

TEST_F(CatalogTest, OfAHeldPairOnlyTheRegularManifestIsOldHeld) {
  List("meta/dc/n/t,1", true);
  List("meta/dc/n/t,1.tmp", true);
  EXPECT_THAT(OldHeld(), ElementsAre("meta/dc/n/t,1"));
}

TEST_F(CatalogTest, AHeldLoneTemporaryIsOldHeld) {
  List("meta/dc/n/t,1.tmp", true);
  EXPECT_THAT(OldHeld(), ElementsAre("meta/dc/n/t,1.tmp"));
}

TEST_F(CatalogTest, UnheldCurrentForeignAndStrayObjectsAreNotOldHeld) {
  List("meta/README", true);
  List("meta/dc/n/other,1", true);
  List("meta/dc/n/t,1", false);
  List("meta/dc/n/t,9", true);
  EXPECT_THAT(OldHeld(), IsEmpty());
}

TEST_F(CatalogTest, AnotherNodesTagsOrBucketsManifestNeverShadows) {
  List("meta/dc/m/t,1", false);
  List("meta/dc/n/t,1.tmp", true);
  List("meta/dc/n/t,2", false);
  List("meta/dc/n/t,3.tmp", true);
  List("meta/dc/n/t,4", false);
  List("meta/dc/n/t,4.tmp", true, "another-bucket");
  EXPECT_THAT(OldHeld(),
              ElementsAre("meta/dc/n/t,1.tmp", "meta/dc/n/t,3.tmp", "meta/dc/n/t,4.tmp"));
}

TEST_F(CatalogTest, PurgeKeepsTheNewestByCountAndTheYoungByDays) {
  const std::string older = ListPair(3);
  ListPair(1);
  EXPECT_THAT(Purged(1, 0), ElementsAre(older));
  EXPECT_THAT(Purged(0, 2), ElementsAre(older));
  EXPECT_THAT(Purged(2, 4), IsEmpty());
}

TEST_F(CatalogTest, ALoneTemporaryIsStaleAndTakesNoPlaceInTheCount) {
  ListPair(2);
  const std::string aborted = SnapshotName("t", TagAt(kToday - days(1)));
  List(TemporaryOf(ManifestName("dc/n", aborted)), false);
  EXPECT_THAT(Purged(1, 0), ElementsAre(aborted));
}

TEST_F(CatalogTest, AHeldTwinProtectsItsSnapshot) {
  ListPair(2, /*twin_held=*/true);
  ListPair(1);
  EXPECT_THAT(Purged(1, 0), IsEmpty());
}

TEST_F(CatalogTest, AnUnknownTaskKeepsThirtyDays) {
  const std::string older = ListPair(31);
  ListPair(29);
  ListPair(28);
  EXPECT_THAT(Purged(1, 1, "another-task"), ElementsAre(older));
}

TEST(Layout, ATagSpellsItsTime) {
  EXPECT_EQ(TagAt(kToday + std::chrono::seconds(3723)), "sm_20240301010203UTC");
}

TEST(Layout, OnlyACounterMakesAnSstableIntegerNumbered) {
  EXPECT_TRUE(IsIntegerNumbered("me-7-big-Data.db"));
  EXPECT_FALSE(IsIntegerNumbered("me-3g7k_7-big-Data.db"));
  EXPECT_FALSE(IsIntegerNumbered(DescriptorName("task-1,sm_1UTC")));
}

}  // namespace
}  // namespace detsim::holds
