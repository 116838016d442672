#include <csignal>

#include "detsim/text.h"
#include "program.h"

namespace detsim::runner {
namespace {

class ShrinkCommandTest : public ProgramTest {
 protected:
  // The pinned failure, among operations and deviations that do not matter.
  static std::string PaddedReplay() {
    std::string padding;
    for (int id = 10; id < 17; ++id) {
      padding += Concat("operation { id: ", id,
                        " body { [type.googleapis.com/google.protobuf.UInt32Value] {} } }\n",
                        "deviation { task: 'client/add-", id,
                        "' site: 'send:add' occurrence: 1 kind: DROP }\n");
    }
    return Replaced(PinnedReplay(), "operation {", padding + "operation {");
  }
};

TEST_F(ShrinkCommandTest, RunShrinksWhatItFindsAndKeepsTheOriginal) {
  std::string run;
  Json found("{}");
  std::int64_t from = 1;
  do {  // Up to a seed that leaves something to remove.
    run = Concat("run counter --variant no-dedup --set operations=40 --json --seeds ", from,
                 "..1000");
    found = Detsim(run + " --no-shrink --out plain").failure();
    from = found["seed"].integer() + 1;
  } while (found["deviations"].integer() < 2 || found["operations"].integer() < 2);
  const Finished shrunk = Detsim(run);
  EXPECT_EQ(shrunk.failure()["deviations"].integer(), 1);
  EXPECT_EQ(shrunk.failure()["original_deviations"].integer(), found["deviations"].integer());
  EXPECT_THAT(shrunk.err,
              AllOf(ContainsRegex("Shrunk from [0-9]+ operations to 1:\n    #[0-9]+  add 1\n"),
                    ContainsRegex("Shrunk from [0-9]+ deviations to 1:\n    0\\.0")));

  const std::string file = shrunk.failure()["replay_file"].text();
  EXPECT_EQ(Detsim("replay --json " + file).json()["trace_hash"].text(),
            shrunk.failure()["trace_hash"].text());
  EXPECT_EQ(Read(Replaced(file, ".replay", ".original.replay")), Read(found["replay_file"].text()));
}

TEST_F(ShrinkCommandTest, ShrinksAFileInPlaceAndNeverOverwritesAnOriginal) {
  Write("a.replay", PaddedReplay());
  Write("a.original.replay", "an earlier one");
  const Finished shrink = Detsim("shrink a.replay");
  EXPECT_EQ(shrink.status, 1);
  EXPECT_THAT(shrink.out, HasSubstr("Shrunk from 8 deviations to 1"));
  EXPECT_EQ(Read("a.original.replay"), "an earlier one");
  EXPECT_EQ(Read("a.original-2.replay"), PaddedReplay());
  EXPECT_THAT(Detsim("replay a.replay").out,
              AllOf(HasSubstr("1 deviation:"), HasSubstr("Reproduced exactly")));
  EXPECT_THAT(Detsim("shrink a.replay").out, HasSubstr("The file is unchanged"));
}

TEST_F(ShrinkCommandTest, TheResultDoesNotDependOnJobsOrOnReusingWorkers) {
  const auto shrunk = [&](const std::string& options) {
    const Json failure =
        Detsim("run counter --variant two-bugs --set operations=60 --seeds 30..900 --json " +
               options)
            .failure();
    EXPECT_LT(failure["operations"].integer(), failure["original_operations"].integer());
    return Read(failure["replay_file"].text());
  };
  const std::string expected = shrunk("--jobs 1");
  EXPECT_EQ(shrunk("--jobs 5"), expected);
  EXPECT_EQ(shrunk("--jobs 3 --isolate"), expected);
}

TEST_F(ShrinkCommandTest, CodeThatKeepsStateInStaticsGetsAProcessForEachAttempt) {
  const Json failure =
      Detsim("run strain --variant fails-first-time --isolate --no-shrink --json").failure();
  EXPECT_THAT(Read(failure["replay_file"].text()), HasSubstr("latency: true"));
  Detsim("shrink " + failure["replay_file"].text());
  EXPECT_THAT(Read(failure["replay_file"].text()), Not(HasSubstr("latency: true")));
}

TEST_F(ShrinkCommandTest, AnInterruptKeepsTheBestSoFar) {
  Write("a.replay", PaddedReplay());
  const pid_t process = Start("HOLD_AT_OPERATIONS=0 exec ./detsim shrink a.replay --jobs 1");
  ASSERT_TRUE(Await([&] { return !Read("held").empty(); }));
  kill(process, SIGINT);
  const Finished shrink = Finish(process);
  EXPECT_EQ(shrink.status, 130);
  EXPECT_THAT(shrink.out, HasSubstr("Shrink further:  ./detsim shrink a.replay"));
  EXPECT_EQ(Read("a.original.replay"), PaddedReplay());
  const Finished replay = Detsim("replay a.replay --json");
  EXPECT_EQ(replay.status, 1);
  EXPECT_LT(replay.failure()["deviations"].integer(), 8);
}

TEST_F(ShrinkCommandTest, AFileThatPassesIsLeftAlone) {
  const std::string passing = Replaced(PinnedReplay(), "no-dedup", "fixed");
  Write("a.replay", passing);
  const Finished shrink = Detsim("shrink a.replay");
  EXPECT_EQ(shrink.status, 0);
  EXPECT_THAT(shrink.out, HasSubstr("no failure to shrink"));
  EXPECT_EQ(Read("a.replay"), passing);
}

TEST_F(ShrinkCommandTest, AFailureThatKillsItsProcessShrinksToo) {
  const Finished run = Detsim("run mishap --variant segfault --json");
  EXPECT_EQ(run.failure()["deviations"].integer(), 1);
  EXPECT_THAT(Read(run.failure()["replay_file"].text()),
              AllOf(HasSubstr("\"segfault\""), Not(HasSubstr("latency: true"))));
}

}  // namespace
}  // namespace detsim::runner
