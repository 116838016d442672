// Whatever a run does, and whatever happens around a sweep, the verdict is right and keeps its
// evidence.

#include <csignal>
#include <string>

#include "absl/base/config.h"
#include "detsim/text.h"
#include "program.h"

namespace detsim::runner {
namespace {

using VerdictTest = ProgramTest;

TEST_F(VerdictTest, TheWatchdogLeavesAGrowingRunAlone) {
  const Finished run =
      Detsim("run strain --variant sleepers --set n=25000 --seeds 1..4 --isolate --hang-after 20s");
  EXPECT_EQ(run.status, 0) << run.out;
}

TEST_F(VerdictTest, ARunMayCloseAllDescriptorsOrForkAChildThatExits) {
  for (const std::string variant : {"closes-descriptors", "child-exits"}) {
    const Finished run = Detsim("run strain --seeds 1..50 --json --variant " + variant);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.json()["runs"].integer(), 50);
  }
}

TEST_F(VerdictTest, ARunThatBlocksTheWatchdogsSignalsStillHangs) {
  const pid_t process =
      Start("exec ./detsim run strain --variant blocks-signals --hang-after 10ms --json");
  EXPECT_TRUE(
      Await([&] { return Read("out/results.txtpb").find("findings") != std::string::npos; }));
  kill(process, SIGINT);
  EXPECT_THAT(Finish(process).failure()["message"].text(),
              HasSubstr("blocked the watchdog's signals"));
}

TEST_F(VerdictTest, AChildThatReturnsIntoTheSimulationIsNotLeftBehind) {
  // cat waits for every process that holds descriptor 9.
  EXPECT_THAT(Shell("./detsim run mishap --variant child-returns 9>&1 | cat").out,
              HasSubstr("the child process returned into the simulation"));
}

TEST_F(VerdictTest, ACrashThatDoesNotRepeatKeepsItsEvidence) {
  // The first run is a search, and the second is the guard's.
  for (const int unlucky : {1, 2}) {
    const Finished run = Shell(
        Concat("rm -f run-*; ./detsim run strain --variant crashes-once --seed 1 --json --set n=",
               unlucky));
    EXPECT_EQ(run.status, 3);
    EXPECT_EQ(run.failure()["invariant"].text(), "segfault");
    EXPECT_GT(run.failure()["backtrace"].size(), 0);
    EXPECT_EQ(run.failure()["output"].text(), "last words");
  }
}

TEST_F(VerdictTest, ABugIsPrintedWithACommandWhileTheSweepGoesOn) {
  const pid_t process =
      Start("exec ./detsim run counter --variant two-bugs --keep-going --for 1h --jobs 1");
  EXPECT_TRUE(Await([&] {
    return ::testing::Value(Read("stdout"),
                            AllOf(HasSubstr("counted-once"), HasSubstr("none-lost")));
  }));
  kill(process, SIGKILL);
  const std::string log = Finish(process).out;
  EXPECT_THAT(log, ContainsRegex("^FOUND counter/two-bugs  seed [0-9]+"));
  EXPECT_EQ(Shell(RestOfLine(log, "Replay:")).status, 1);
}

TEST_F(VerdictTest, AClosedPipeLosesNeitherTheFilesNorTheStatus) {
  const Finished run = Shell(
      "(while echo; do :; done & wait; "
      "./detsim run counter --variant no-dedup --junit j.xml; echo $? >status) | true");
  EXPECT_EQ(Read("status"), "1\n");
  EXPECT_THAT(Read("j.xml"), HasSubstr("Shrunk from"));
  EXPECT_THAT(run.err, Not(HasSubstr("error: cannot write")));
}

TEST_F(VerdictTest, AnotherSweepIntoTheSameFolderKeepsEachBugsFiles) {
  const std::string run = "run strain --variant names-its-bug --json --set n=";
  const Json first = Detsim(run + "1").failure();
  const Json second = Detsim(run + "7").failure();
  EXPECT_THAT(Read(first["replay_file"].text()), HasSubstr("bug-1"));
  EXPECT_THAT(Read(first["report_file"].text()), HasSubstr("bug-1"));
  EXPECT_THAT(Read(second["replay_file"].text()), HasSubstr("bug-7"));
  EXPECT_EQ(Detsim(run + "7").failure()["replay_file"].text(), second["replay_file"].text());

  Detsim(run + "9 --out other");
  EXPECT_THAT(Read(Detsim("merge other --out out --json").failure()["report_file"].text()),
              HasSubstr("bug-9"));
  EXPECT_THAT(Read(first["replay_file"].text()), HasSubstr("bug-1"));
}

TEST_F(VerdictTest, ARerunWithoutShrinkingLeavesNoStaleOriginal) {
  Detsim("run counter --variant no-dedup");
  ASSERT_THAT(Shell("ls out").out, HasSubstr(".original.replay"));
  Detsim("run counter --variant no-dedup --no-shrink");
  EXPECT_THAT(Shell("ls out").out, Not(HasSubstr(".original.replay")));
}

TEST_F(VerdictTest, EachOfManyBugsAndChecksIsReported) {
  const Json bugs = Detsim(
                        "run strain --variant many-bugs --set n=1000000000 --seeds 1..40 "
                        "--keep-going --no-shrink --json")
                        .json();
  EXPECT_EQ(bugs["failures"].size(), 40);
  EXPECT_EQ(Shell("ls out/*.replay | wc -l; grep -c report_file out/results.txtpb").out,
            "40\n40\n");
  EXPECT_THAT(Detsim("run strain --variant many-checks --set n=50000 --seed 1").out,
              HasSubstr("50000 of 50,000 checks reached"));
}

TEST_F(VerdictTest, ARunsTextGivesNoCommandToACiRunner) {
  const Finished run = Detsim("run strain --variant runner-commands --json");
  EXPECT_THAT(run.out + run.err,
              AllOf(HasSubstr("three"), Not(ContainsRegex("\n *::")), Not(HasSubstr("##["))));
}

#ifndef ABSL_HAVE_ADDRESS_SANITIZER  // It cannot start under such a limit.
TEST_F(VerdictTest, AnAllocationThatTheMachinesLimitRefusesNamesTheLimit) {
  const Finished run =
      Shell("ulimit -v 1000000; ./detsim run strain --variant allocates --set n=2000 --json");
  EXPECT_EQ(run.status, 2);
  EXPECT_EQ(run.json()["failures"].size(), 0);
  EXPECT_THAT(run.err, HasSubstr("ulimit -v 1000000"));
}
#endif

TEST_F(VerdictTest, ATimeMayBeGivenInDays) {
  EXPECT_EQ(Detsim("run counter --seeds 1..2 --for 1d").status, 0);
  EXPECT_EQ(Detsim("run counter --seeds 1..2 --for 1d12h").status, 0);
  EXPECT_EQ(Detsim("run counter --seeds 1..2 --for 3651d").status, 2);
}

TEST_F(VerdictTest, AKnownFileInUtf16IsRefusedByName) {
  Write("known", std::string("\xff\xfeo\0k\0", 6));
  const Finished run = Detsim("run counter --known known");
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("known: the file is UTF-16"));
}

TEST_F(VerdictTest, AFolderNamedLikeAnOptionGivesACommandThatRuns) {
  const Finished run = Detsim("run counter --variant no-dedup --out=-dash");
  EXPECT_THAT(Shell(RestOfLine(run.out, "Replay:")).out, HasSubstr("Reproduced exactly"));
}

}  // namespace
}  // namespace detsim::runner
