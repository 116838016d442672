// Each layer of the simulator works with only those below it.

#include <fcntl.h>

#include "cluster/checks.h"
#include "detsim/internal/disk/sim_disk.h"
#include "detsim/internal/network/network.h"
#include "support.h"

namespace detsim::internal {
namespace {

class LayerTest : public ::testing::Test {
 protected:
  LayerTest() {
    nodes_.Add(node_, "node");
    node_.up = true;
  }
  ~LayerTest() override { scheduler_.Abandon(nullptr); }

  void Spawn(TaskBody body) { scheduler_.Spawn(node_, "task", std::move(body), {}); }
  void RunTasks() {
    scheduler_.RunUntil(kEndOfTime, /*watch=*/false, [] { return false; });
  }

  Tracer tracer_{nullptr};
  Scheduler scheduler_{tracer_, {}};
  NodeTable nodes_;
  NodeState node_;
  Injector injector_{scheduler_, nodes_, {}};
};

TEST_F(LayerTest, TheSchedulerWakesTasksInTheOrderOfTheirDeadlines) {
  std::vector<Time> woken;
  for (const Time deadline : {30, 10, 20}) {
    Spawn([&, deadline] {
      scheduler_.Block({.kind = nullptr, .label = "sleep", .deadline = deadline});
      woken.push_back(scheduler_.now());
    });
  }
  RunTasks();
  EXPECT_THAT(woken, ElementsAre(10, 20, 30));
}

TEST_F(LayerTest, TheNetworkCarriesADatagramInItsLatency) {
  Network network(scheduler_, injector_, nodes_);
  network.SetLatency(3ms, 3ms);
  Address address;
  const IoId socket = *network.sockets().Open(node_, kPort, address);
  Datagram datagram;
  Spawn([&] {
    EXPECT_TRUE(network.sockets().Send(socket, address, "hello", {}, {}).ok());
    EXPECT_TRUE(network.sockets().Receive(socket, datagram, kForever, "receive", {}).ok());
  });
  RunTasks();
  EXPECT_EQ(datagram.payload, "hello");
  EXPECT_EQ(Duration(scheduler_.now()), 3ms);
}

TEST_F(LayerTest, TheDiskLosesWhatWasNotSynced) {
  NodeDisk disk(scheduler_, injector_, node_);
  constexpr Label kLabel = "io";
  const IoCall call{kLabel};
  const IoId file = disk.test.Open("log", O_RDONLY | O_CREAT, call);
  Spawn([&] {
    const IoId open = disk.process.Open("log", O_WRONLY, call);
    disk.process.Write(open, kAtEnd, "kept", call);
    disk.process.Sync(open, call);
    disk.process.Write(open, kAtEnd, " lost", call);
  });
  RunTasks();
  EXPECT_EQ(disk.test.InodeOf(file)->data.Copy(0, 100), "kept lost");
  disk.process.LosePower(Unsynced::kLost);
  EXPECT_EQ(disk.test.InodeOf(file)->data.Copy(0, 100), "kept");
}

// A search through the earlier checks for each would take 2e10 comparisons.
TEST_F(LayerTest, ChecksKeepAHundredThousandSometimesInOrder) {
  constexpr std::size_t kCount = 100'000;
  std::vector<Label> names;
  names.reserve(kCount);
  for (std::size_t i = 0; i < kCount; ++i) names.push_back(Label::Intern(Concat("check ", i)));
  Checks checks(scheduler_, nullptr);
  for (int round = 0; round < 4; ++round) {
    for (std::size_t i = 0; i < kCount; ++i) checks.Sometimes(names[i], round == 1 && i % 2 == 0);
  }
  ASSERT_EQ(checks.sometimes().size(), kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    const SometimesCheck& check = checks.sometimes()[i];
    ASSERT_TRUE(check.name == names[i] && check.reached == (i % 2 == 0)) << "check " << i;
  }
}

}  // namespace
}  // namespace detsim::internal
