#include "detsim/internal/sweep/sweep.h"

#include "detsim/internal/formats/known_failures.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/reports/format.h"
#include "detsim/reports/summary.h"
#include "detsim/text.h"
#include "program.h"

namespace detsim::runner {
namespace {

using SweepTest = ProgramTest;

TEST_F(SweepTest, WorkersGiveWhatRunningTheSeedsInThisProcessDoes) {
  const Scenario& counter = *FindScenario("counter").value();
  std::uint64_t hash = 0;
  std::uint64_t seed = 0;
  for (bool failed = false; !failed;) {
    const Verdict verdict = RunSeed(++seed, counter, "no-dedup");
    hash += verdict.trace_hash;
    failed = verdict.failure.has_value();
  }
  for (const char* options : {"--jobs 1", "--jobs 5", "--jobs 2 --isolate"}) {
    const Finished run =
        Detsim(Concat("run counter --variant no-dedup --no-shrink --json ", options));
    EXPECT_EQ(run.status, 1);
    EXPECT_EQ(run.json()["runs"].integer(), seed) << options;
    EXPECT_EQ(run.json()["failed"].integer(), 1) << options;
    EXPECT_EQ(run.json()["trace_hash"].text(), reports::HashText(hash)) << options;
    EXPECT_EQ(run.failure()["seed"].integer(), seed) << options;
  }
}

TEST_F(SweepTest, ResultsDoNotDependOnJobs) {
  for (const std::string subject : {"counter --variant two-bugs", "mishap --variant segfault"}) {
    const std::string run = "run " + subject + " --seeds 1..400 --keep-going --json --jobs ";
    const Finished one = Detsim(run + "1");
    EXPECT_EQ(one.json()["runs"].integer(), 400);
    EXPECT_EQ(Detsim(run + "3").out, one.out);
  }
}

TEST_F(SweepTest, KeepGoingGroupsFailuresByIdentity) {
  const Json json =
      Detsim("run counter --variant two-bugs --seeds 1..300 --keep-going --json").json();
  ASSERT_EQ(json["failures"].size(), 2);
  const Json first = json["failures"].At(0);
  const Json second = json["failures"].At(1);
  EXPECT_NE(first["invariant"].text(), second["invariant"].text());
  EXPECT_LT(first["seed"].integer(), second["seed"].integer());
  EXPECT_GT(json["failed"].integer(), 2);
  EXPECT_EQ(first["count"].integer() + second["count"].integer(), json["failed"].integer());
}

TEST_F(SweepTest, KnownFailuresAreReportedWithoutFailingTheSweep) {
  const std::string run = "run counter --variant two-bugs --seeds 1..200 --no-shrink --json ";
  Write("known", "# Being fixed.\r\n\r\n  counted-once  # anywhere\r\nnone-lost elsewhere.cc:1\n");
  const Finished stopped = Detsim(run + "--known known");
  EXPECT_EQ(stopped.status, 1);
  const Json failures = stopped.json()["failures"];
  const Json unknown = failures.At(failures.size() - 1);
  EXPECT_EQ(unknown["invariant"].text(), "none-lost");

  Write("known", "counted-once\nnone-lost\t" + unknown["place"].text());
  const Finished passed = Detsim(run + "--known known");
  EXPECT_EQ(passed.status, 0);
  EXPECT_EQ(passed.json()["runs"].integer(), 200);
  EXPECT_TRUE(passed.failure()["known"].is_true());
}

TEST_F(SweepTest, ThePassingSummarySaysWhatWasInjectedAndWhatWasNeverReached) {
  const Finished run = Detsim("run mislabelled --seeds 1..300");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, AllOf(HasSubstr("PASS mislabelled/fixed  300 runs"),
                             ContainsRegex("[0-9]+ drop, [0-9]+ duplicate"),
                             HasSubstr("1 of 2 checks reached; never reached: pigs flew")));
}

TEST_F(SweepTest, WithNoScenarioNamedAllThatHaveTheVariantAreSwept) {
  EXPECT_EQ(Detsim("run --seeds 1..3 --keep-going --json").json()["runs"].integer(), 8 * 3);
  const Json sweeps = Detsim("run --variant no-dedup --seed 1 --json").json()["sweeps"];
  EXPECT_EQ(sweeps.size(), 2);
}

TEST_F(SweepTest, ParametersReachTheRun) {
  const std::string run = "run counter --seeds 1..20 --json --set operations=";
  EXPECT_LT(Detsim(run + "1").json()["messages"].integer(),
            Detsim(run + "50").json()["messages"].integer());
}

TEST_F(SweepTest, AParameterMayHaveNamedChoices) {
  const auto mode = [&](const std::string& option) {
    return Detsim("run strain --seed 1 --json " + option)
        .json()["sweeps"]
        .At(0)["parameters"]["mode"]
        .integer();
  };
  EXPECT_EQ(mode(""), 1);
  EXPECT_EQ(mode("--set mode=quorum"), 0);
  EXPECT_THAT(Detsim("run strain --set mode=qorum").err, HasSubstr("did you mean 'quorum'"));
  EXPECT_THAT(Detsim("run strain --set mode=2").err, HasSubstr("from 0 to 1"));
  EXPECT_THAT(Detsim("list").out, ContainsRegex("mode +all +quorum.all"));
}

TEST(KnownFailures, MatchAPlaceByItsAbsolutePathInAnyCheckout) {
  proto::Failure failure;
  failure.set_invariant("lost");
  failure.set_place("src/a.cc:3");
  EXPECT_TRUE(IsKnown(failure, {"lost /home/ci/job-1/src/a.cc:3"}));
  EXPECT_TRUE(IsKnown(failure, {"lost (/home/ci/job-1/src/a.cc:3)"}));
  EXPECT_FALSE(IsKnown(failure, {"lost /home/ci/job-1/mysrc/a.cc:3", "lost other/src/a.cc:3",
                                 "lost-too src/a.cc:3"}));
}

TEST(Places, AreRelativeToTheProject) {
  internal::SetProjectRoot("/project/");
  EXPECT_EQ(internal::RelativeToProject("/project/src/a.cc:3"), "src/a.cc:3");
  EXPECT_EQ(internal::RelativeToProject("/project-2/a.cc"), "/project-2/a.cc");
  EXPECT_EQ(internal::AbsoluteInProject("src/a.cc"), "/project/src/a.cc");
  internal::SetProjectRoot("");
}

TEST_F(SweepTest, SeedsReachTheLargestNumber) {
  const Finished run =
      Detsim("run counter --json --seeds 0xfffffffffffffffe..18446744073709551615");
  EXPECT_EQ(run.json()["runs"].integer(), 2);
  EXPECT_THAT(run.out, HasSubstr("\"last_seed\": 18446744073709551615,"));
}

TEST_F(SweepTest, ATimeLimitEndsAnEndlessRange) {
  const Finished run = Detsim("run counter --json --seeds 0..0xffffffffffffffff --for 50ms");
  EXPECT_EQ(run.status, 0);
  EXPECT_GT(run.json()["runs"].integer(), 0);
}

TEST_F(SweepTest, ACommitShiftsTheSeeds) {
  const Finished run = Detsim("run counter --json --seeds 1..5 --commit 0123456789abcdef0123");
  EXPECT_EQ(run.out, Detsim("run counter --json --seeds 0x0123456789ac..0x0123456789b0").out);
}

TEST_F(SweepTest, WorkersAreRecycledBeforeLeaksAddUp) {
  const Finished run =
      Detsim("run mishap --set leak-kib=1024 --memory 32 --hang-after 10s --seeds 1..600 --jobs 1");
  EXPECT_EQ(run.status, 0) << run.out;
}

TEST_F(SweepTest, AGuidedSearchKeepsItsCorpusAndItsFailuresReplayWithoutIt) {
  EXPECT_EQ(Detsim("run counter --strategy guided --seeds 1..300").status, 0);
  EXPECT_NE(Shell("ls out/corpus/counter-fixed").out, "");
  for (const std::string subject : {"counter --variant two-bugs", "mishap --variant segfault"}) {
    const Finished run =
        Detsim("run --strategy guided --seeds 1..300 --keep-going --json " + subject);
    EXPECT_EQ(run.status, 1) << run.err;
    const Finished replay =
        Shell("rm -r out/corpus; ./detsim replay --json " + run.failure()["replay_file"].text());
    EXPECT_EQ(replay.json()["trace_hash"].text(), run.failure()["trace_hash"].text());
  }
}

TEST_F(SweepTest, JunitHoldsEachFailure) {
  Detsim("run counter --variant no-dedup --junit reports/junit.xml");
  EXPECT_THAT(Read("reports/junit.xml"),
              AllOf(HasSubstr("failures=\"1\""), HasSubstr("<failure type=\"counted-once\""),
                    HasSubstr("./detsim replay out/counter-no-dedup-")));
}

TEST_F(SweepTest, CanBeCalledAsAFunction) {
  const internal::Subject subject =
      MakeSubject(*FindScenario("counter").value(), "no-retry").value();
  proto::Sweep sweep = NewSweep(subject);
  RunSweep(subject, {.out = PathOf("out")}, sweep);
  ASSERT_EQ(reports::Conclude(sweep), reports::Conclusion::kFailed);
  EXPECT_EQ(sweep.findings(0).failure().invariant(), "none-lost");
  EXPECT_EQ(Detsim("replay " + sweep.findings(0).replay_file()).status, 1);
}

TEST(SweepErrors, AreListedOnce) {
  proto::Sweep sweep;
  for (const char* error : {"a", "b", "a"}) NoteError(absl::InternalError(error), sweep);
  EXPECT_THAT(sweep.errors(), ::testing::ElementsAre("a", "b"));
}

}  // namespace
}  // namespace detsim::runner
