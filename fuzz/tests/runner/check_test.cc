#include "detsim/internal/sweep/expectation.h"
#include "program.h"

namespace detsim::runner {
namespace {

using CheckTest = ProgramTest;

TEST_F(CheckTest, PassesWhenEveryVariantBehavesAsListed) {
  const Finished check = Detsim("check counter");
  EXPECT_EQ(check.status, 0) << check.out;
  EXPECT_THAT(check.out, AllOf(ContainsRegex("fixed +- +passes +2,000"),
                               ContainsRegex("no-dedup +counted-once +caught +[0-9]+"),
                               HasSubstr("PASS 4 of 4 variants")));
}

TEST_F(CheckTest, FailsForEachKindOfFalseClaim) {
  const Finished check = Detsim("check mislabelled --seeds 1..300");
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out, HasSubstr("mislabelled/fixed never reached, in 300 runs: pigs flew"));
  EXPECT_THAT(check.out, HasSubstr("mislabelled/sound did not break counted-once in 300 runs"));
  EXPECT_THAT(check.out,
              HasSubstr("mislabelled/no-dedup breaks an invariant that it does not list"));
  EXPECT_THAT(check.out, HasSubstr("./detsim run mislabelled --variant no-dedup --seed "));
  // The search for the defining invariant goes past the others.
  EXPECT_THAT(check.out, ContainsRegex("two-bugs +absent +MISSED +300  counted-once, none-lost"));
}

TEST_F(CheckTest, TheShortSweepGoesOnWhileACheckIsUnreached) {
  const Json json = Detsim("check mislabelled --seeds 1..2100 --json").json();
  EXPECT_EQ(json["result"].text(), "failed");
  EXPECT_EQ(json["variants"].At(0)["runs"].integer(), 2100);
  EXPECT_EQ(json["variants"].At(0)["never_reached"].At(0).text(), "pigs flew");
}

TEST_F(CheckTest, NondeterminismLeavesNoVerdict) {
  const Finished check = Detsim("check flaky --seeds 1..40 --json");
  EXPECT_EQ(check.status, 3);
  EXPECT_THAT(check.err, ContainsRegex("\nNO VERDICT [0-9]+ of [0-9]+ variants"));
  EXPECT_EQ(check.json()["result"].text(), "no-verdict");
  EXPECT_THAT(check.json()["problems"].At(0).text(), HasSubstr("NONDETERMINISM flaky/"));
}

TEST_F(CheckTest, AFailureThatDoesNotReplayIsNotCaught) {
  const Finished check = Detsim("check stateful-generator --seeds 1..5 --json");
  EXPECT_EQ(check.status, 3);
  EXPECT_TRUE(check.json()["variants"].At(0)["holds"].is_true());
  EXPECT_FALSE(check.json()["variants"].At(1)["caught"].is_true());
}

TEST(Expectation, FailsForACaughtVariantThatAlsoBreaksAnUnlistedInvariant) {
  const Scenario scenario;
  proto::Sweep sweep;
  sweep.add_findings()->mutable_failure()->set_invariant("other");
  sweep.add_findings()->mutable_failure()->set_invariant("defining");
  EXPECT_TRUE(JudgeExpectation(scenario, {.breaks = {"defining", "other"}}, sweep).holds());
  EXPECT_FALSE(JudgeExpectation(scenario, {.breaks = {"defining"}}, sweep).holds());
}

}  // namespace
}  // namespace detsim::runner
