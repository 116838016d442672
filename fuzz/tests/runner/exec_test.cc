// What the runner says of unmodified programs. sim/posix/tests covers how they run.

#include "program.h"

namespace detsim::runner {
namespace {

using ExecCommandTest = ProgramTest;

TEST_F(ExecCommandTest, AFailureWithoutAFileGivesACommandThatRunsItsSeed) {
  Write("taken", "");
  const std::string rerun =
      "./detsim exec --seed 7 --strategy portfolio --set check_heap=1 --set max_steps=10000000 "
      "--set stall_ms=10 -- false 'two words'";
  EXPECT_THAT(Detsim("exec --seed 7 --out taken -- false 'two words'").out,
              HasSubstr("Rerun:   " + rerun + "\n"));
  EXPECT_EQ(Shell(rerun).status, 1);
}

TEST_F(ExecCommandTest, AStackOverflowDoesNotSpeakOfSim) {
  const Json failure =
      Detsim("exec --seed 1 --no-shrink --json -- '" DETSIM_RECURSING_PROGRAM "'").failure();
  EXPECT_EQ(failure["message"].text(), "the task overflowed its stack of 8192 KiB");
}

TEST_F(ExecCommandTest, ShardsWithOtherArgumentsDoNotMerge) {
  Detsim("exec --seeds 1..2 --shard 0/2 -- true a");
  Detsim("exec --seeds 1..2 --shard 1/2 -- true b");
  const Finished merged = Detsim("merge out --out merged");
  EXPECT_EQ(merged.status, 3);
  EXPECT_THAT(merged.err, HasSubstr("mismatched shards: command[1]"));
}

TEST_F(ExecCommandTest, AProgramsFileAndAScenariosAreReplayedApart) {
  Write("program.replay",
        "format_version: 1 scenario: 'false' command: 'false' "
        "program_path: '/bin/false' outcome {}");
  Write("scenario.replay", Replaced(PinnedReplay(), "UInt32Value", "Amount"));
  EXPECT_EQ(Detsim("replay program.replay").status, 1);
  const Finished both = Detsim("replay program.replay scenario.replay");
  EXPECT_EQ(both.status, 2);
  EXPECT_THAT(both.err, HasSubstr("scenario.replay:3: it is of the scenario counter, and another "
                                  "file is of the program false"));
}

}  // namespace
}  // namespace detsim::runner
