// The command `explain`, and its brief form. fuzz/search tests what an explanation says.

#include "program.h"

namespace detsim::runner {
namespace {

class ExplainCommandTest : public ProgramTest {};

TEST_F(ExplainCommandTest, GivesTheSameCausesEachTimeAndLeavesTheFileAlone) {
  Write("a.replay", PinnedReplay());
  const Finished explained = Detsim("explain a.replay --json");
  EXPECT_EQ(explained.status, 1);
  const Json cause = explained.json()["causes"].At(0);
  EXPECT_THAT(explained.err, HasSubstr(cause["description"].text()));
  const Json differences = cause["differences"];
  ASSERT_GT(differences.size(), 0);
  EXPECT_GT(differences.At(0)["step"].integer(), 0);
  EXPECT_THAT(differences.At(0)["text"].text(), HasSubstr(differences.At(0)["node"].text()));
  EXPECT_LE(explained.json()["inevitable_step"].integer(), explained.failure()["step"].integer());
  EXPECT_EQ(Detsim("explain a.replay --json").out, explained.out);
  EXPECT_EQ(Read("a.replay"), PinnedReplay());
}

TEST_F(ExplainCommandTest, ExitsAsReplayDoes) {
  Write("fixed.replay", Replaced(PinnedReplay(), "no-dedup", "fixed"));
  Write("cut.replay", PinnedReplay().substr(0, 60));
  for (const auto& [file, status] :
       {std::pair("fixed.replay", 0), {"cut.replay", 2}, {"absent", 2}}) {
    const Finished explained = Detsim(std::string("explain --json ") + file);
    EXPECT_EQ(explained.status, status) << file;
    EXPECT_EQ(explained.json()["causes"].size(), 0) << file;
  }
}

TEST_F(ExplainCommandTest, AShrunkFailureHasTheBriefFormEvenOnceMergedOrIfItKillsItsProcess) {
  const auto brief = AllOf(HasSubstr("Beside its twin"), HasSubstr("inevitable"),
                           HasSubstr("detsim explain out/"));
  EXPECT_THAT(Detsim("run counter --variant no-dedup").out, brief);
  EXPECT_THAT(Detsim("merge out --out out").out, HasSubstr("Beside its twin"));
  EXPECT_THAT(Detsim("run mishap --variant segfault").out, HasSubstr("inevitable"));
  EXPECT_THAT(Detsim("run counter --variant no-dedup --no-shrink").out, Not(HasSubstr("twin")));
}

TEST_F(ExplainCommandTest, ASweepThatStopsAtAFailureListsNoUnreachedCheck) {
  const std::string sweep = "run mislabelled --variant no-dedup --no-shrink";
  EXPECT_THAT(Detsim(sweep).out, AllOf(HasSubstr("checks reached"), Not(HasSubstr("pigs flew"))));
  EXPECT_THAT(Detsim(sweep + " --keep-going").out, HasSubstr("never reached: pigs flew"));
}

}  // namespace
}  // namespace detsim::runner
