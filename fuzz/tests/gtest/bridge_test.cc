// Runs the tests of subject.cc as their author would.

#include <algorithm>
#include <string>

#include "../runner/program.h"
#include "absl/strings/str_split.h"
#include "detsim/internal/formats/files.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

class GoogleTestBridge : public ProgramTest {
 protected:
  Finished RunTests(const std::string& filter, const std::string& variables = "") {
    return Shell(Concat("ln -sf '" DETSIM_GTEST_SUBJECT "' subject; ", variables,
                        " ./subject --gtest_filter='", filter, "'"));
  }

  // How GoogleTest announces a failure on the line of subject.cc that has this mark.
  static std::string FailureAt(const std::string& mark) {
    const std::string source = ReadTextFile(DETSIM_GTEST_SUBJECT_SOURCE).value();
    const std::string before = source.substr(0, source.find("// @" + mark));
    return Concat("subject.cc:", std::ranges::count(before, '\n') + 1, ": Failure\n");
  }

  static std::size_t Occurrences(const std::string& text, const std::string& part) {
    return std::vector<std::string>(absl::StrSplit(text, part)).size() - 1;
  }
};

TEST_F(GoogleTestBridge, ReportsAFailureOnceAtItsLineWithACommandThatReplaysIt) {
  const Finished found = RunTests("Faulty.Counter");
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found.out,
              AllOf(HasSubstr(FailureAt("counted-twice")), HasSubstr("2 vs 2"),
                    HasSubstr("dropped  server -> client"), HasSubstr("Beside its twin")));
  EXPECT_EQ(Occurrences(found.out + found.err, "Expected:"), 1U);

  const Finished replayed = Shell(RestOfLine(found.out, "Replay:"));
  EXPECT_EQ(replayed.status, 1);
  EXPECT_THAT(replayed.out, AllOf(HasSubstr(FailureAt("counted-twice")), HasSubstr("send"),
                                  HasSubstr("Reproduced exactly")));
  EXPECT_EQ(Occurrences(replayed.out, "FAIL assertion"), 1U);
}

TEST_F(GoogleTestBridge, AnAssertionReturnsFromItsFunctionAndOnlyTheFirstFailureCounts) {
  EXPECT_THAT(RunTests("Faulty.AssertionStopsItsFunction").out,
              AllOf(HasSubstr(FailureAt("asserted")), HasSubstr("the rare path"),
                    HasSubstr("the caller saw it"), Not(HasSubstr("a second failure"))));
}

TEST_F(GoogleTestBridge, PlacesTheSimulatorsChecksAndAMocksVerdict) {
  EXPECT_THAT(RunTests("Faulty.Invariant").out, HasSubstr(FailureAt("invariant")));
  EXPECT_THAT(RunTests("FaultyFixture.*").out,
              AllOf(HasSubstr(FailureAt("never-called")), HasSubstr("never called")));
}

TEST_F(GoogleTestBridge, ARunThatKillsItsProcessFailsOnlyItsOwnTest) {
  const Finished finished = RunTests("Faulty.Abort:FaultyFixture.*:Sound.*", "DETSIM_SEEDS=1..300");
  EXPECT_THAT(finished.out, AllOf(HasSubstr("[  FAILED  ] Faulty.Abort"), HasSubstr("Replay:"),
                                  HasSubstr("[  PASSED  ] 2 tests")));
}

TEST_F(GoogleTestBridge, AHangNamesTheVariableThatSetsItsLimit) {
  EXPECT_THAT(RunTests("Faulty.EndlessLoop", "DETSIM_HANG_AFTER=10ms DETSIM_SHRINK=0").out,
              HasSubstr("for 10ms; if that is not an endless loop, raise DETSIM_HANG_AFTER"));
}

TEST_F(GoogleTestBridge, ShrinksAPropertysOperations) {
  EXPECT_THAT(RunTests("Faulty.Property").out,
              ContainsRegex("operations to 1:\n *#[0-9]+  value: 900\n"));
  EXPECT_THAT(RunTests("Faulty.AnyOperation").out, HasSubstr("to 1:\n    #1  {}\n"));
}

TEST_F(GoogleTestBridge, TellsAMistakeInTheTestFromAFailureOfARun) {
  const Finished misuse = RunTests("Faulty.Misuse");
  EXPECT_EQ(misuse.status, 1);
  EXPECT_THAT(misuse.out, AllOf(ContainsRegex("error: .*nobody"), Not(HasSubstr("Replay:"))));
  EXPECT_THAT(RunTests("Faulty.ThrowAfterTheRun").out,
              AllOf(HasSubstr("no result"), HasSubstr("Replay:")));
}

TEST_F(GoogleTestBridge, SkipsATestThatAsksForIt) {
  const Finished finished = RunTests("Skipping.*");
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.out, AllOf(HasSubstr("no such device"), HasSubstr("[  SKIPPED ] 1 test")));
}

TEST_F(GoogleTestBridge, ASkippedRunHidesNoOtherRunsFailure) {
  for (const std::string test : {"Faulty.SkipWhileShrinking", "Faulty.SkipSomeSeeds"}) {
    EXPECT_THAT(RunTests(test).out,
                AllOf(HasSubstr("a real bug"), HasSubstr("[  FAILED  ] " + test)));
  }
  EXPECT_THAT(RunTests("Partly.Skipped").out,
              AllOf(HasSubstr("1,000 runs"), HasSubstr("Some runs were skipped: too long"),
                    HasSubstr("[  PASSED  ] 1")));
}

TEST_F(GoogleTestBridge, AForkedChildThatReturnsFailsTheTest) {
  EXPECT_THAT(RunTests("Faulty.ChildReturns").out, HasSubstr("fork: the run called fork"));
}

TEST_F(GoogleTestBridge, TheGuardStartsTheProgramAgainForOneTest) {
  const Finished run = RunTests("Faulty.StartValue:Sound.ABody*", "DETSIM_SEEDS=1..4");
  EXPECT_THAT(run.out,
              AllOf(HasSubstr("fixed when the program starts"), HasSubstr("[  PASSED  ] 1")));
  EXPECT_EQ(run.err, "");
}

TEST_F(GoogleTestBridge, KeepsThePropertiesOfTheFailingRun) {
  RunTests("Faulty.RecordsProperties", "GTEST_OUTPUT=json:report.json");
  EXPECT_THAT(Read("report.json"),
              AllOf(HasSubstr(R"("owner": "storage")"), HasSubstr(R"("rare": "yes")")));
}

TEST_F(GoogleTestBridge, EachRepeatTakesNewSeeds) {
  EXPECT_THAT(RunTests("Sound.ABody*", "GTEST_REPEAT=3 DETSIM_SEEDS=1..10").out,
              ContainsRegex("10 runs from seed 1,.*10 runs from seed 11,.*10 runs from seed 21,"));
}

TEST_F(GoogleTestBridge, TheChoiceAmongReadySourcesIsSearched) {
  EXPECT_THAT(RunTests("Faulty.SelectsOutOfTurn").out,
              HasSubstr("source 1 was taken before source 0"));
}

TEST_F(GoogleTestBridge, VariablesChooseTheSeedsTheTimeAndTheFolder) {
  EXPECT_THAT(RunTests("Sound.Retries*", "DETSIM_SEEDS=0x10..0x1f DETSIM_JOBS=2").out,
              HasSubstr("16 runs from seed 16"));
  EXPECT_THAT(RunTests("Sound.Retries*", "DETSIM_SEEDS=7").out, HasSubstr("1 run from seed 7"));
  EXPECT_EQ(RunTests("Sound.Retries*", "DETSIM_FOR=20ms").status, 0);
  EXPECT_THAT(RunTests("Faulty.Property", "DETSIM_OUT='a b' DETSIM_SHRINK=0").out,
              AllOf(HasSubstr("DETSIM_REPLAY='a b/Faulty.Property-"), Not(HasSubstr("Shrunk"))));
}

TEST_F(GoogleTestBridge, ABadVariableFailsTheTestByName) {
  for (const std::string setting :
       {"DETSIM_SEEDS=9..1", "DETSIM_FOR=soon", "DETSIM_JOBS=0", "DETSIM_SHRINK=no",
        "DETSIM_STRATEGY=luck", "DETSIM_MEMORY=1", "DETSIM_TRACE=1"}) {
    const Finished finished = RunTests("Sound.Retries*", setting);
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.out,
                ContainsRegex("error: [^\n]*" + setting.substr(0, setting.find('='))));
  }
}

TEST_F(GoogleTestBridge, AFolderOfReplaysRunsOnlyTheTestsThatItHasFilesOf) {
  RunTests("Faulty.Counter", "DETSIM_SHRINK=0");
  EXPECT_THAT(RunTests("Faulty.Counter:Sound.*", "DETSIM_REPLAY=out").out,
              AllOf(HasSubstr("Reproduced exactly"), HasSubstr("[  SKIPPED ] 2 tests")));
}

TEST_F(GoogleTestBridge, AReplayOfNoKnownTestIsAnErrorAndNotAPass) {
  Write("other.replay", "format_version: 1 scenario: 'Faulty.Countr' outcome {}");
  const Finished unknown = RunTests("Sound.Retries*", "DETSIM_REPLAY=other.replay");
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.out, HasSubstr("did you mean 'Faulty.Counter'"));
  EXPECT_EQ(RunTests("Sound.Retries*", "DETSIM_REPLAY=missing.replay").status, 1);
}

TEST_F(GoogleTestBridge, StopsADebuggerInTheTaskAtAStep) {
  const std::string file = RestOfLine(RunTests("Faulty.Counter").out, "DETSIM_REPLAY=");
  const std::string variables = "DETSIM_BREAK_AT=3 DETSIM_REPLAY=" + file.substr(0, file.find(' '));
  EXPECT_THAT(RunTests("Faulty.Counter", variables).out, HasSubstr("needs a debugger"));
  EXPECT_THAT(Shell(variables + " gdb -batch -ex run -ex bt --args ./subject "
                                "--gtest_filter=Faulty.Counter")
                  .out,
              AllOf(HasSubstr("SIGTRAP"), HasSubstr("gtest/subject.cc:")));
}

}  // namespace
}  // namespace detsim::runner
