#include <csignal>

#include "detsim/text.h"
#include "program.h"

namespace detsim::runner {
namespace {

class MergeTest : public ProgramTest {
 protected:
  void RunShards(const std::string& run, int count) {
    for (int i = 0; i < count; ++i) Detsim(Concat(run, " --shard ", i, "/", count, " --out s", i));
  }
};

TEST_F(MergeTest, FourShardsGiveWhatOneSweepDoes) {
  const std::string run = "run counter --variant two-bugs --seeds 7..309 --keep-going --json";
  const Finished whole = Detsim(run + " --out whole");
  RunShards(run, 4);
  ASSERT_EQ(Shell("mv s2 moved").status, 0);
  const Finished merged = Detsim("merge s3 s0 moved s1 --out merged --json --junit junit.xml");
  EXPECT_EQ(merged.status, 1);
  EXPECT_EQ(merged.out, Replaced(whole.out, "\"whole/", "\"merged/"));
  EXPECT_EQ(Detsim("replay merged").status, 1);
  EXPECT_THAT(Read("junit.xml"), HasSubstr("failures=\"2\""));
}

TEST_F(MergeTest, ShardsMayShareAFolderAndOutnumberTheSeeds) {
  for (int i = 0; i < 3; ++i) Detsim(Concat("run counter --seeds 1..2 --shard ", i, "/3"));
  for (int again = 0; again < 2; ++again) {
    const Finished merged = Detsim("merge out --out out --json");
    EXPECT_EQ(merged.status, 0);
    EXPECT_EQ(merged.json()["runs"].integer(), 2);
  }
}

TEST_F(MergeTest, LostShardsLeaveNoVerdict) {
  RunShards("run counter --seeds 1..30", 3);
  Detsim("run counter --seeds 1..31 --shard 2/3 --out longer");
  Write("rebuilt/results-2-of-3.txtpb",
        Replaced(Read("s2/results-2-of-3.txtpb"), "build: \"", "build: \"x"));
  const std::pair<const char*, const char*> cases[] = {
      {"s0 s2", "1 of 3 shards is missing: 1"},
      {"s0 s1 s2 s1", "is a duplicate of shard 1/3"},
      {"s0 s1 longer", "mismatched shards: last_seed: 30 and 31"},
      {"s0 s1 rebuilt", "mismatched shards: the builds are"},
      {"s0 s1 nowhere", "cannot read nowhere"},
  };
  for (const auto& [folders, cause] : cases) {
    const Finished merged = Detsim(Concat("merge ", folders, " --out merged --junit junit.xml"));
    EXPECT_EQ(merged.status, 3) << folders;
    EXPECT_THAT(merged.err, HasSubstr(cause));
    EXPECT_THAT(merged.out, Not(HasSubstr("PASS")));
    EXPECT_THAT(Read("junit.xml"), HasSubstr(cause));
  }
}

TEST_F(MergeTest, ADamagedOrNewerResultsFileIsRefused) {
  Detsim("run counter --seed 1");
  const std::string results = Read("out/results.txtpb");
  Write("cut/results.txtpb", results.substr(0, results.rfind("state")));
  Write("newer/results.txtpb", Replaced(results, "format_version: 2", "format_version: 3"));
  EXPECT_THAT(Detsim("merge cut --out merged").err, HasSubstr("cut off"));
  const Finished newer = Detsim("merge newer --out merged");
  EXPECT_EQ(newer.status, 2);
  EXPECT_THAT(newer.err, HasSubstr("format version 3 is newer"));
}

TEST_F(MergeTest, AnInterruptedShardResumesWhereItStopped) {
  const std::string run =
      "run mishap --variant throws --seeds 1..400 --shard 0/2 --keep-going --isolate --jobs 1 "
      "--json";
  const Finished whole = Detsim(run + " --out whole");
  for (const int signal : {SIGTERM, SIGKILL}) {
    Shell("rm -rf out");
    const pid_t process = Start("HOLD_ONCE_WRITTEN='out/*.replay' exec ./detsim " + run);
    ASSERT_TRUE(Await(
        [&] { return Read("out/results-0-of-2.txtpb").find(".replay") != std::string::npos; }));
    kill(process, signal);
    Finish(process);
    EXPECT_THAT(Detsim("merge out --out merged").err,
                HasSubstr("shard 0/2 in out/results-0-of-2.txtpb did not finish"));

    const Finished resumed = Detsim(run);
    EXPECT_THAT(resumed.err, ContainsRegex("Resuming after the [1-9][0-9]* runs?"));
    EXPECT_EQ(resumed.out, Replaced(whole.out, "\"whole/", "\"out/"));
  }
}

}  // namespace
}  // namespace detsim::runner
