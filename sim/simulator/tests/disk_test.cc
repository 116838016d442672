// What disks do under faults. What they do on any back end is in the conformance suite.

#include "detsim/internal/keys.h"
#include "support.h"

namespace detsim {
namespace {

using internal::Outcome;

// A node that has done `work` on a disk that held the file "old".
struct Machine {
  explicit Machine(std::function<void(Disk)> work, Outcome outcome = {}, int nth = 1,
                   const Faults& allowed = {}, const DiskOptions& options = {})
      : fault(outcome, nth),
        sim(fault.controls()),
        node(sim.AddNode("db", [work = std::move(work)](Env& env) { work(env.disk()); })) {
    node.ConfigureDisk(options);
    EXPECT_TRUE(node.disk().WriteFile("old", "data").ok());
    sim.Allow(allowed);
    sim.RunFor(1s);
    EXPECT_TRUE(Passes(sim.verdict()));
  }

  std::string Contents(std::string_view path) const {
    return node.disk().ReadFile(path).value_or("(missing)");
  }
  std::string AfterPowerLoss(std::string_view path, Unsynced unsynced = Unsynced::kUpToTheSearch) {
    node.PowerOff(unsynced);
    return Contents(path);
  }

  OneFault fault;
  Sim sim;
  Node node;
};

File OpenOld(Disk disk) { return *disk.Open("old", OpenMode::kWrite); }
void AppendMore(Disk disk) { EXPECT_TRUE(OpenOld(disk).Append("+more").ok()); }

TEST(Disk, KeepsUnsyncedWritesThroughAKillAndAPlainPowerLoss) {
  Machine machine(AppendMore);
  machine.node.Crash();
  EXPECT_EQ(machine.Contents("old"), "data+more");
  EXPECT_EQ(machine.AfterPowerLoss("old"), "data+more");
}

TEST(Disk, CanLoseAWriteToAPowerLossThatFollowsAKill) {
  Machine machine(AppendMore, {Kind::kLostChange});
  machine.node.Crash();
  EXPECT_EQ(machine.AfterPowerLoss("old"), "data");
  EXPECT_EQ(machine.fault.deviation.description(),
            "lost  db's unsynced write to /old, 5 bytes at 4  (append)");
  EXPECT_EQ(*internal::ParseKey(machine.fault.deviation), machine.fault.key);
}

TEST(Disk, KeepsExactlyWhatWasSynced) {
  Machine machine([](Disk disk) {
    File file = OpenOld(disk);
    EXPECT_TRUE(file.Append("+synced").ok());
    EXPECT_TRUE(file.Sync().ok());
    EXPECT_TRUE(file.Truncate(1).ok());
  });
  EXPECT_EQ(machine.AfterPowerLoss("old", Unsynced::kLost), "data+synced");
}

TEST(Disk, ReordersWritesToDifferentSectorsButNotToOne) {
  const auto with_second_write_at = [](std::uint64_t offset) {
    const auto work = [offset](Disk disk) {
      EXPECT_TRUE(OpenOld(disk).WriteAt(0, "1").ok());
      EXPECT_TRUE(OpenOld(disk).WriteAt(offset, "2").ok());
    };
    return Machine(work, {Kind::kLostChange}).AfterPowerLoss("old");
  };
  EXPECT_EQ(with_second_write_at(1), "12ta");
  EXPECT_EQ(with_second_write_at(512), "data" + std::string(508, '\0') + "2");
}

TEST(Disk, TearsAWriteAtSectors) {
  const std::string written(512, 'x');
  const std::string zeros(512, '\0');
  const auto torn = [](std::int64_t detail) {
    const auto work = [](Disk disk) {
      OpenOld(disk).WriteAt(0, std::string(1536, 'x')).IgnoreError();
    };
    return Machine(work, {Kind::kTornWrite, 1, detail}).AfterPowerLoss("old");
  };
  EXPECT_EQ(torn(0), written);
  EXPECT_EQ(torn(1), written + zeros + zeros);
  EXPECT_EQ(torn(2), written + zeros + written);
}

TEST(Disk, NeedsADirectorySyncForANewFileUnlessItIsJournaled) {
  const auto survivor = [](bool sync_directory, bool journaled) {
    const auto work = [=](Disk disk) {
      EXPECT_TRUE(disk.WriteFile("new", "text").ok());
      EXPECT_TRUE(disk.Open("new", OpenMode::kRead)->Sync().ok());
      EXPECT_TRUE(!sync_directory || disk.SyncDirectory("/").ok());
    };
    return Machine(work, {}, 1, {}, {.journaled = journaled})
        .AfterPowerLoss("new", Unsynced::kLost);
  };
  EXPECT_EQ(survivor(false, false), "(missing)");
  EXPECT_EQ(survivor(true, false), "text");
  EXPECT_EQ(survivor(false, true), "text");
}

TEST(Disk, RenamesAtomicallyButWithoutTheContents) {
  const auto losing_change = [](int nth) {
    const auto work = [](Disk disk) {
      EXPECT_TRUE(disk.WriteFile("temporary", "new").ok());
      EXPECT_TRUE(disk.Rename("temporary", "old").ok());
    };
    Machine machine(work, {Kind::kLostChange}, nth);
    const std::string old = machine.AfterPowerLoss("old");
    return Concat(old, ",", machine.Contents("temporary"));
  };
  EXPECT_EQ(losing_change(1), "data,(missing)");
  EXPECT_EQ(losing_change(2), ",(missing)");
  EXPECT_EQ(losing_change(3), "data,new");
}

TEST(Disk, BringsBackAFileWhoseRemovalWasLost) {
  Machine machine([](Disk disk) { EXPECT_TRUE(disk.Remove("old").ok()); });
  EXPECT_EQ(machine.Contents("old"), "(missing)");
  EXPECT_EQ(machine.AfterPowerLoss("old", Unsynced::kLost), "data");
}

TEST(Disk, NeverWritesWhatAFailedSyncCovered) {
  const auto work = [](Disk disk) {
    File file = OpenOld(disk);
    EXPECT_TRUE(file.WriteAt(0, "DATA").ok());
    EXPECT_TRUE(absl::IsDataLoss(file.Sync()));
    EXPECT_TRUE(file.Sync().ok());
  };
  Machine machine(work, {Kind::kFailedSync}, 1, SyncFailures());
  EXPECT_EQ(machine.Contents("old"), "DATA");
  EXPECT_EQ(machine.AfterPowerLoss("old", Unsynced::kKept), "data");
  EXPECT_EQ(machine.fault.deviation.description(), "failed  db's sync of /old  (sync)");
}

TEST(Disk, FailsFillsAndCorruptsOnlyWhereAllowed) {
  const auto after = [](Outcome outcome, const Faults& allowed) {
    std::string seen;
    const auto work = [&](Disk disk) {
      seen = absl::StatusCodeToString(OpenOld(disk).Append("+more").code());
      seen += " " + *disk.ReadFile("old");
    };
    const Machine machine(work, outcome, 1, allowed);
    return seen;
  };
  EXPECT_EQ(after({Kind::kIoError}, DiskErrors()), "DATA_LOSS data");
  EXPECT_EQ(after({Kind::kIoError}, FullDisks()), "OK data+more");
  EXPECT_EQ(after({Kind::kDiskFull, Nanoseconds(1s), 2}, FullDisks()), "RESOURCE_EXHAUSTED data+m");
  EXPECT_EQ(after({Kind::kCorruption, 1, 5}, DiskCorruption()), "OK dAta+more");
}

TEST(Disk, HasACapacityAndFreesARemovedFileOnceItIsClosed) {
  const auto work = [](Disk disk) {
    File file = OpenOld(disk);
    EXPECT_TRUE(absl::IsResourceExhausted(file.WriteAt(std::uint64_t{1} << 60, "far")));
    EXPECT_TRUE(disk.Remove("old").ok());
    EXPECT_TRUE(absl::IsResourceExhausted(disk.WriteFile("new", "12345")));
    file.Close();
    EXPECT_TRUE(disk.WriteFile("new", "12345").ok());
  };
  EXPECT_EQ(Machine(work, {}, 1, {}, {.capacity = 8}).Contents("new"), "12345");
}

TEST(Disk, TakesTimeAndLosesItsLocksWithTheProcess) {
  Sim sim;
  std::vector<Duration> locked_at;
  Node node = sim.AddNode("db", [&](Env& env) {
    File file = *env.disk().Open("lock", OpenMode::kCreate);
    if (file.TryLock().ok() && file.Sync().ok()) locked_at.push_back(sim.Now());
    Nap(env, 1h);
  });
  node.ConfigureDisk({.latency = 1ms, .sync_latency = 10ms});
  sim.RunFor(1s);
  node.Restart();
  sim.RunFor(1s);
  EXPECT_THAT(locked_at, ElementsAre(12ms, 1012ms));
}

TEST(Disk, LosesPowerAndComesBackWhereTheSearchSays) {
  OneFault fault({Kind::kPowerLoss, Nanoseconds(5s)}, 2);
  Sim sim(fault.controls());
  const Node node =
      sim.AddNode("db", [](Env& env) { env.disk().WriteFile("f", "x").IgnoreError(); });
  sim.Allow(PowerLosses());
  sim.RunFor(1s);
  EXPECT_FALSE(node.up());
  sim.RunFor(5s);
  EXPECT_EQ(node.life(), 2);
  EXPECT_THAT(fault.deviation.description(), HasSubstr("powered off  db for 5s"));
}

}  // namespace
}  // namespace detsim
