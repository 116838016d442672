#include "detsim/repair/segment.h"

#include <gtest/gtest.h>

namespace detsim::repair {
namespace {

using enum SegmentState;
constexpr std::optional<Millis> kNoTime;

Segment Timed(SegmentState state, std::optional<Millis> start, std::optional<Millis> end) {
  return {.id = 3, .state = state, .start = start, .end = end};
}

TEST(Segment, ThePreconditionsAreCheckedInOrder) {
  EXPECT_EQ(CheckPreconditions(Timed(kRunning, kNoTime, 2)).message(),
            "segment 3 was given an end but has no start");
  EXPECT_EQ(CheckPreconditions(Timed(kRunning, 1, 2)).message(),
            "segment 3 has an end but is RUNNING");
  EXPECT_EQ(CheckPreconditions(Timed(kDone, kNoTime, kNoTime)).message(),
            "segment 3 is DONE but has no start");
  EXPECT_TRUE(CheckPreconditions(Timed(kDone, 1, kNoTime)).ok());
  EXPECT_TRUE(CheckPreconditions(Timed(kNotStarted, 1, kNoTime)).ok());
}

TEST(Segment, AStartCannotBeClearedUnderAnEnd) {
  Segment done = Timed(kDone, 1, 2);
  EXPECT_TRUE(absl::IsFailedPrecondition(ClearStart(done)));
  EXPECT_EQ(done.start, 1);
}

TEST(Segment, TheFixUpSuppliesTheEpochClearsStrayEndsAndEndsDoneRows) {
  EXPECT_EQ(FixUpTimes(Timed(kRunning, kNoTime, 2)), Timed(kRunning, 0, kNoTime));
  EXPECT_EQ(FixUpTimes(Timed(kNotStarted, kNoTime, 2)), Timed(kNotStarted, kNoTime, kNoTime));
  EXPECT_EQ(FixUpTimes(Timed(kDone, kNoTime, kNoTime)), Timed(kDone, 0, 0));
  EXPECT_EQ(FixUpTimes(Timed(kDone, 1, kNoTime)), Timed(kDone, 1, 1));
  EXPECT_EQ(FixUpTimes(Timed(kDone, 1, 2)), Timed(kDone, 1, 2));
}

TEST(Segment, TheFixUpMakesEveryRowReadable) {
  for (const SegmentState state : {kNotStarted, kRunning, kDone}) {
    for (const auto start : {kNoTime, std::optional<Millis>(1)}) {
      for (const auto end : {kNoTime, std::optional<Millis>(2)}) {
        EXPECT_TRUE(CheckPreconditions(FixUpTimes(Timed(state, start, end))).ok());
      }
    }
  }
}

}  // namespace
}  // namespace detsim::repair
