// The files that `run` and `report` write. The tests in reports/tests/ open the pages.

#include "program.h"

namespace detsim::runner {
namespace {

class ReportCommandTest : public ProgramTest {};

TEST_F(ReportCommandTest, RunWritesAPageBesideEachReplayAndNamesIt) {
  const Finished run = Detsim("run counter --variant two-bugs --seeds 1..300 --keep-going --json");
  const Json failures = run.json()["failures"];
  ASSERT_EQ(failures.size(), 2);
  for (int i = 0; i < failures.size(); ++i) {
    const std::string page = Replaced(failures.At(i)["replay_file"].text(), ".replay", ".html");
    EXPECT_EQ(failures.At(i)["report_file"].text(), page);
    EXPECT_THAT(run.err, HasSubstr("  Report:  " + page + "\n"));
    EXPECT_THAT(Read(page), HasSubstr(failures.At(i)["message"].text()));
  }
}

TEST_F(ReportCommandTest, WritesOnlyTheFilesAskedForOrElseAPage) {
  Write("a.replay", PinnedReplay());
  EXPECT_EQ(Detsim("report a.replay --perfetto new/trace.json").status, 0);
  EXPECT_GT(Json(Read("new/trace.json"))["traceEvents"].size(), 10);
  EXPECT_EQ(Read("a.html"), "");

  const Finished report = Detsim("report a.replay");
  EXPECT_EQ(report.status, 0);
  EXPECT_EQ(report.out, "Report:  a.html\n");
  EXPECT_THAT(Read("a.html"), HasSubstr("counted-once"));
}

TEST_F(ReportCommandTest, ShrinkBringsAPageUpToDate) {
  Write("a.replay", PinnedReplay());
  Write("a.html", "of the file before it was shrunk");
  EXPECT_THAT(Detsim("shrink a.replay").out, HasSubstr("  Report:  a.html\n"));
  EXPECT_THAT(Read("a.html"), HasSubstr("counted-once"));
}

TEST_F(ReportCommandTest, ThePageOfAFolderTellsOfMissingShards) {
  for (const char* shard : {"0/3", "2/3"}) {
    Detsim(std::string("run counter --seeds 1..9 --shard ") + shard);
  }
  EXPECT_EQ(Detsim("report out").status, 0);
  EXPECT_THAT(Read("out/index.html"), HasSubstr("1 of 3 shards is missing: 1"));
}

TEST_F(ReportCommandTest, RefusesBadArgumentsAndLeavesTheReplayAlone) {
  Write("a.replay", PinnedReplay());
  Write("plain", PinnedReplay());
  Write("folder/cut.replay", PinnedReplay().substr(0, 60));
  const std::pair<const char*, const char*> cases[] = {
      {"absent.replay", "absent.replay"},
      {"folder/cut.replay", "cut.replay"},
      {"folder", "holds no results"},
      {"folder --perfetto t.json", "takes a replay file"},
      {"plain --html ./plain", "cannot be ./plain"},
      {"plain --perfetto a.replay", "cannot be a.replay"},
      {"a.replay --html x --perfetto ./x", "the same file"},
      {"a.replay --html ''", "--html needs a value"},
      {"a.replay --html plain/page.html", "plain/page.html"}};
  for (const auto& [arguments, words] : cases) {
    const Finished report = Detsim(std::string("report ") + arguments);
    EXPECT_EQ(report.status, 2) << arguments;
    EXPECT_THAT(report.err, HasSubstr(words));
  }
  EXPECT_EQ(Read("a.replay"), PinnedReplay());
  EXPECT_EQ(Read("plain"), PinnedReplay());
}

}  // namespace
}  // namespace detsim::runner
