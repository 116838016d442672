// Streams and disks under the real search.

#include <set>

#include "detsim/status_macros.h"
#include "support.h"

namespace detsim::internal {
namespace {

// Each seed must pass, and replay from its recording. Gives the kinds of deviation that it saw.
KindSet SweepAndReplay(const Subject& subject, std::uint64_t seeds) {
  KindSet seen = 0;
  for (std::uint64_t seed = 1; seed <= seeds && !::testing::Test::HasFailure(); ++seed) {
    const RecordedRun run(subject, seed, {}, /*with_events=*/seed % 8 == 0);
    if (run.verdict.failure) ADD_FAILURE() << seed << ": " << run.verdict.failure->message;
    const Replayed replayed = ExecutePlan(subject, run.plan);
    EXPECT_EQ(replayed.verdict.trace_hash, run.verdict.trace_hash) << seed;
    EXPECT_THAT(replayed.unused, ::testing::IsEmpty()) << seed;
    for (const auto& deviation : run.plan.deviations) seen |= SetOf(deviation.kind());
  }
  return seen;
}

// The bytes at [start, start + size) of an endless text.
std::string TextAt(std::size_t start, std::size_t size) {
  std::string text;
  for (std::size_t i = start; i < start + size; ++i) text += static_cast<char>('a' + i % 23);
  return text;
}

// A client sends a text, and a server sends it back. `may_break` allows any prefix.
void BuildEcho(Sim& sim, bool may_break) {
  constexpr std::size_t kPieces = 5;
  constexpr std::size_t kPieceBytes = 40;
  sim.AddNode("server", [](Env& env) {
    const auto echo = [](Stream& stream) {
      char buffer[64];
      for (auto count = stream.ReadSome(buffer); count.value_or(0) > 0;
           count = stream.ReadSome(buffer)) {
        if (!stream.Write({buffer, *count}).ok()) return;
      }
    };
    env.Listen(kPort)->Serve(echo).IgnoreError();
  });
  sim.AddClient("client", [&sim, may_break](Env& env) {
    std::string echoed;
    const auto talk = [&]() -> absl::Status {
      DETSIM_RETURN_IF_ERROR(env.Sleep(1min));
      DETSIM_ASSIGN_OR_RETURN(Stream stream, env.Connect("server", kPort));
      for (std::size_t i = 0; i < kPieces; ++i) {
        DETSIM_RETURN_IF_ERROR(stream.Write(TextAt(i * kPieceBytes, kPieceBytes)));
      }
      DETSIM_RETURN_IF_ERROR(stream.CloseWrite());
      return stream.ReadExactly(echoed, SIZE_MAX, 1h);
    };
    const absl::Status end = talk();
    if (echoed != TextAt(0, echoed.size())) sim.Fail("prefix", echoed);
    if (!may_break && (!absl::IsOutOfRange(end) || echoed.size() != kPieces * kPieceBytes)) {
      sim.Fail("whole", Concat(echoed.size(), " bytes, then ", end));
    }
  });
  sim.Allow((Duplicates() | Delays() | Partitions() | OneWayPartitions() | Stalls()).UpTo(2s));
  if (may_break) sim.Allow((MessageLoss() | Partitions() | Crashes() | PowerLosses()).UpTo(1h));
}

TEST(StreamProperties, ShortOutagesOnlyDelayAStream) {
  const Scenario scenario{.build = [](Sim& sim, const RunInput&) { BuildEcho(sim, false); }};
  const KindSet wanted = SetOf(Kind::kPartition, Kind::kOneWayPartition, Kind::kSplit);
  EXPECT_EQ(SweepAndReplay({&scenario}, 500) & wanted, wanted);
}

TEST(StreamProperties, AnyFaultsLeaveAnExactPrefix) {
  const Scenario scenario{.build = [](Sim& sim, const RunInput&) { BuildEcho(sim, true); }};
  const KindSet wanted = SetOf(Kind::kDrop, Kind::kCrash, Kind::kPowerLoss);
  EXPECT_EQ(SweepAndReplay({&scenario}, 500) & wanted, wanted);
}

struct Syncs {
  bool file = true;
  bool directory = true;
};

// Saves ever newer versions of a file, and checks at each start that the last one saved is there.
Scenario SavingScenario(Syncs syncs) {
  const auto contents_of = [](std::size_t version) { return TextAt(version, 700 + version); };
  const auto save = [=](Disk disk, std::size_t version) -> absl::Status {
    DETSIM_ASSIGN_OR_RETURN(File file, disk.Open("next", OpenMode::kTruncate));
    DETSIM_RETURN_IF_ERROR(file.Append(contents_of(version)));
    if (syncs.file) DETSIM_RETURN_IF_ERROR(file.Sync());
    DETSIM_RETURN_IF_ERROR(disk.Rename("next", "state"));
    return syncs.directory ? disk.SyncDirectory("/") : absl::OkStatus();
  };
  const auto build = [=](Sim& sim, const RunInput& /*input*/) {
    auto& saved = sim.Make<std::size_t>(0);
    auto& tried = sim.Make<std::size_t>(0);
    const Node node = sim.AddNode("db", [=, &sim, &saved, &tried](Env& env) {
      const std::string state = sim.node("db").disk().ReadFile("state").value_or("");
      const std::size_t version = state.size() - contents_of(0).size();
      if (version > tried || version < saved || state != contents_of(version)) {
        sim.Fail("durable", Concat("version ", saved, " was saved"));
      }
      while (tried < 4) {
        if (save(env.disk(), ++tried).ok()) saved = tried;
      }
    });
    node.disk().WriteFile("state", contents_of(0)).IgnoreError();
    sim.Allow(Crashes() | PowerLosses() | DiskErrors() | SyncFailures() | FullDisks());
  };
  return {.build = build};
}

TEST(DiskProperties, ACarefulSaveSurvivesEveryFault) {
  const Scenario scenario = SavingScenario({});
  const KindSet wanted = SetOf(Kind::kPowerLoss, Kind::kLostChange, Kind::kTornWrite,
                               Kind::kIoError, Kind::kFailedSync, Kind::kDiskFull);
  EXPECT_EQ(SweepAndReplay({&scenario}, 1000) & wanted, wanted);
}

TEST(DiskProperties, EitherMissingSyncIsFoundAndShrinksToAPowerLossAndOneLostChange) {
  for (const Syncs syncs : {Syncs{.file = false}, Syncs{.directory = false}}) {
    const Scenario scenario = SavingScenario(syncs);
    const Subject subject{&scenario};
    const RecordedRun run(subject, FirstFailingSeed(subject, 200).value());
    const Failure& failure = *run.verdict.failure;
    const auto attempt = [&](const Plan& plan, std::uint64_t nearby) {
      return AttemptInProcess(subject, plan, nearby, failure);
    };
    const auto left = Shrink(subject, run.plan, failure, {.run = attempt}).plan.deviations;
    ASSERT_EQ(left.size(), 2);
    EXPECT_EQ(left[0].kind(), proto::Deviation::POWER_LOSS);
    EXPECT_THAT(left[1].description(), ::testing::StartsWith("lost  db's unsynced"));
  }
}

bool NamesEachFileOnce(Disk disk, const std::string& path, std::set<std::uint64_t>& inodes) {
  const FileInfo info = *disk.Stat(path);
  if (!inodes.insert(info.inode).second) return false;
  return !info.is_directory || std::ranges::all_of(*disk.List(path), [&](const std::string& name) {
    return NamesEachFileOnce(disk, Concat(path, "/", name), inodes);
  });
}

void ShuffleNames(Env& env) {
  const auto draw_path = [&] {
    constexpr const char* kPaths[] = {"/", "a", "b", "c", "a/a", "a/b", "b/a", "b/b"};
    return kPaths[env.RandomBelow(std::size(kPaths))];
  };
  for (int i = 0; i < 60; ++i) {
    const char* const path = draw_path();
    const std::uint64_t call = env.RandomBelow(8);
    if (call == 0) env.disk().WriteFile(path, "x").IgnoreError();
    if (call == 1) env.disk().Remove(path).IgnoreError();
    if (call == 2) env.disk().SyncDirectory(path).IgnoreError();
    if (call == 3 || call == 4) env.disk().CreateDirectory(path).IgnoreError();
    if (call > 4) env.disk().Rename(path, draw_path()).IgnoreError();
  }
}

TEST(DiskProperties, APowerLossLeavesATree) {
  const auto build = [](Sim& sim, const RunInput& /*input*/) {
    Node node = sim.AddNode("db", ShuffleNames);
    sim.AddClient("operator", [&sim, node](Env& env) mutable {
      env.Sleep(1s).IgnoreError();
      node.PowerOff();
      std::set<std::uint64_t> inodes;
      if (!NamesEachFileOnce(node.disk(), "/", inodes)) sim.Fail("tree", "a file has two names");
    });
  };
  const Scenario scenario{.build = build};
  EXPECT_NE(SweepAndReplay({&scenario}, 500) & SetOf(Kind::kLostChange), 0);
}

}  // namespace
}  // namespace detsim::internal
