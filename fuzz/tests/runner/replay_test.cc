#include "detsim/internal/record/replay.h"

#include "detsim/internal/formats/replay_file.h"
#include "detsim/text.h"
#include "program.h"

namespace detsim::runner {
namespace {

class ReplayTest : public ProgramTest {
 protected:
  // Leaves a failure of this build in found.replay.
  Json Find(const std::string& subject = "counter --variant no-dedup") {
    Json failure = Detsim("run --no-shrink --json " + subject).failure();
    Write("found.replay", Read(failure["replay_file"].text()));
    return failure;
  }
};

TEST_F(ReplayTest, ANewProcessFailsTheSameWayWithTheSameTraceHash) {
  const Json found = Find();
  for (const std::string options : {"", " --trace"}) {
    const Finished replay = Detsim("replay found.replay --json" + options);
    EXPECT_EQ(replay.status, 1);
    EXPECT_EQ(replay.json()["trace_hash"].text(), found["trace_hash"].text());
    EXPECT_EQ(replay.failure()["message"].text(), found["message"].text());
    EXPECT_EQ(replay.failure()["seed"].integer(), found["seed"].integer());
    EXPECT_TRUE(replay.json()["sweeps"].At(0)["exact"].is_true());
  }
}

TEST_F(ReplayTest, LineEndsABomCommentsAndSpacingDoNotMatter) {
  Find();
  const std::string text = Read("found.replay");
  const std::string expected = Detsim("replay found.replay --json").out;
  for (const std::string& saved :
       {"\xef\xbb\xbf" + Replaced(text, "\n", "\r\n"), Replaced(text, "\n", "\r"),
        Replaced(text, "\n", "  # a { note\n\n\t"),
        Replaced(text.substr(text.find('\n')), "\n", " ")}) {
    Write("found.replay", saved);
    EXPECT_EQ(Detsim("replay found.replay --json").out, expected);
  }
}

TEST_F(ReplayTest, AFileOfTheFirstFormatVersionGivesItsVerdict) {
  Write("pinned.replay", PinnedReplay());
  const Finished replay = Detsim("replay pinned.replay");
  EXPECT_EQ(replay.status, 1);
  EXPECT_THAT(replay.out, AllOf(HasSubstr("counted-once: the total is 84, not 42"),
                                HasSubstr("#3  add 42"), HasSubstr("comes from another build.")));
}

TEST_F(ReplayTest, TheTraceMarksDeviationsAndCanBeFiltered) {
  Write("pinned.replay", PinnedReplay());
  EXPECT_THAT(Detsim("replay pinned.replay --trace").out,
              AllOf(ContainsRegex("\n>> [^\n]*dropped  server -> client"),
                    ContainsRegex("\n!! [^\n]*FAIL counted-once"), HasSubstr("spawns add-3"),
                    HasSubstr("the total is 42"), Not(HasSubstr("goes on"))));
  EXPECT_THAT(Detsim("replay pinned.replay --trace --node 'ser*'").out,
              AllOf(HasSubstr("the total is 42"), Not(HasSubstr("spawns add-3"))));
  EXPECT_THAT(Detsim("replay pinned.replay --trace --from 500ms").out,
              AllOf(HasSubstr("info: the total is 84"), Not(HasSubstr("the total is 42"))));
  EXPECT_THAT(Detsim("replay pinned.replay --trace --until 500ms").out,
              AllOf(Not(HasSubstr("info: the total is 84")), HasSubstr("the total is 42")));
}

TEST_F(ReplayTest, ANodePatternThatMatchesNothingIsPointedOut) {
  Write("pinned.replay", PinnedReplay());
  const Finished replay = Detsim("replay pinned.replay --node zz --node 'ser*' --from 500ms");
  EXPECT_EQ(replay.status, 1);
  EXPECT_EQ(replay.err, "warning: --node zz matches none of the run's nodes: client, server\n");
}

TEST_F(ReplayTest, AFixPassesWithItsNearbySchedules) {
  Write("corpus/a.replay", PinnedReplay());
  Write("corpus/b.replay", PinnedReplay());
  const Finished replay = Detsim("replay corpus --variant fixed --json");
  EXPECT_EQ(replay.status, 0);
  EXPECT_EQ(replay.json()["runs"].integer(), 2);
  EXPECT_EQ(replay.json()["sweeps"].At(1)["nearby_runs"].integer(), 200);
}

TEST_F(ReplayTest, ARaceThatTheFileNoLongerHitsIsFoundNearby) {
  Write("race.replay", "format_version: 1 scenario: 'race' variant: 'racy' outcome {}");
  const Finished replay = Detsim("replay race.replay --json");
  EXPECT_EQ(replay.status, 1);
  EXPECT_THAT(replay.err, HasSubstr("Its schedule passes, but nearby schedule"));
  EXPECT_EQ(replay.failure()["replay_file"].text(), "out/race.nearby.replay");
  EXPECT_THAT(Detsim("replay out/race.nearby.replay").out, HasSubstr("Reproduced exactly"));
}

TEST_F(ReplayTest, AnEditedFileGivesItsVerdictAndNamesWhatWentUnused) {
  Find();
  Write("found.replay", Replaced(Read("found.replay"), "send:add", "send:subtract"));
  const Finished replay = Detsim("replay found.replay");
  EXPECT_EQ(replay.status, 0);
  EXPECT_THAT(replay.out, AllOf(HasSubstr("has been edited"), HasSubstr("went unused:")));
}

TEST_F(ReplayTest, AnUneditedFileThatGoesAnotherWayIsNondeterminism) {
  Find();
  Replay recorded = ReplayFile::Read(PathOf("found.replay"))->BindByName().value();
  recorded.outcome.set_steps(1000);
  recorded.checkpoints.at(1) = 7;
  Write("found.replay", PrintReplay(recorded).value());
  const Finished replay = Detsim("replay found.replay");
  EXPECT_EQ(replay.status, 3);
  EXPECT_THAT(replay.out, HasSubstr("The first checkpoint that differs is at step 2"));
}

TEST_F(ReplayTest, AFileWhoseOutcomeWasEditedCountsAsEdited) {
  Find();
  Write("found.replay", Replaced(Read("found.replay"), "steps: ", "steps: 1"));
  const Finished replay = Detsim("replay found.replay");
  EXPECT_EQ(replay.status, 1);
  EXPECT_THAT(replay.out, HasSubstr("has been edited"));
}

TEST_F(ReplayTest, AMillionStepFailureReplays) {
  const Json found = Find("mishap --variant late");
  EXPECT_GT(found["step"].integer(), 1'000'000);
  const Finished replay = Detsim("replay found.replay --json");
  EXPECT_EQ(replay.status, 1);
  EXPECT_EQ(replay.json()["trace_hash"].text(), found["trace_hash"].text());
}

TEST_F(ReplayTest, BadFilesExitWith2) {
  Write("empty", "");
  Write("folder/notes.txt", "");
  Write("results.txtpb", "format_version: 1 shard_count: 1 state: FINISHED\n");
  Shell("truncate -s 257M huge");
  const std::pair<const char*, const char*> cases[] = {
      {"missing", "cannot read missing: No such file"},
      {"empty", "empty:1: the file is empty"},
      {"detsim", "detsim:1: not a detsim replay file"},
      {"folder", "folder holds no .replay files"},
      {"results.txtpb", "for a sweep's results, name their folder"},
      {"huge", "huge: the file is larger than the limit of 256 MiB"},
  };
  for (const auto& [file, cause] : cases) {
    const Finished replay = Detsim(Concat("replay ", file));
    EXPECT_EQ(replay.status, 2) << file;
    EXPECT_THAT(replay.err, HasSubstr(cause));
  }
}

TEST_F(ReplayTest, BreakAtStopsGdbInsideTheTask) {
  Write("pinned.replay", PinnedReplay());
  const std::int64_t step = Detsim("replay pinned.replay --json").failure()["step"].integer();
  const std::string replay = Concat("./detsim replay pinned.replay --break-at ", step);
  EXPECT_THAT(Shell(replay).err, HasSubstr("needs a debugger: gdb -ex run --args " + replay));

  if (Shell("gdb -nx -batch -ex run /bin/true").status != 0) GTEST_SKIP() << "gdb cannot run here";
  const Finished debugged = Shell(
      "gdb -nx -batch -iex 'set debuginfod enabled off' -ex run -ex backtrace --args " + replay);
  EXPECT_THAT(debugged.out,
              AllOf(HasSubstr("SIGTRAP"), HasSubstr("ServeCounter"), Not(HasSubstr(" in ?? ()"))));
  EXPECT_THAT(debugged.out + debugged.err, Not(HasSubstr("corrupt stack")));
}

TEST_F(ReplayTest, AFileBecomesAStreamOfEvents) {
  Find("mishap --variant segfault");
  std::vector<proto::Event> events;
  const Replay replay = ReplayFile::Read(PathOf("found.replay"))->BindByName().value();
  const proto::Sweep sweep =
      RunReplay(replay, {.on_event = [&](const proto::Event& event) { events.push_back(event); }});
  EXPECT_EQ(sweep.findings(0).failure().invariant(), "segfault");
  EXPECT_EQ(events.front().kind(), proto::Event::START);
  EXPECT_EQ(events.back().kind(), proto::Event::FAILURE);
}

}  // namespace
}  // namespace detsim::runner
