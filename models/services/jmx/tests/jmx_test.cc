#include <gmock/gmock.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "detsim/jmx/connection.h"
#include "detsim/jmx/server.h"
#include "detsim/sim.h"
#include "inbox.h"

namespace detsim::jmx {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Segment N takes N seconds to repair, and segment 0 has nothing to repair.
class JmxTest : public ::testing::Test {
 protected:
  JmxTest() {
    options_.repair_time = [](std::uint32_t segment) -> std::optional<Duration> {
      if (segment == 0) return std::nullopt;
      return seconds(segment);
    };
    options_.on_repaired = [this](const Repaired& repair) { repaired_.push_back(repair.segment); };
    sim_.AddNode("node", [this](Env& env) { Serve(env, options_).IgnoreError(); });
  }

  // Runs `script` on a subscribed connection, which then listens for another minute.
  void AddSubscriber(std::function<void(Env&, Connection&)> script) {
    sim_.AddClient("client", [this, script](Env& env) {
      const auto connection = Connection::Open(env, "node", seconds(5));
      ASSERT_TRUE(connection.ok());
      const auto note = [this](const Notification& heard) {
        heard_.push_back(Concat(Notification::Kind_Name(heard.kind()), " ", heard.command()));
      };
      ASSERT_TRUE((*connection)->Subscribe(note).ok());
      script(env, **connection);
      env.Sleep(minutes(1)).IgnoreError();
    });
  }

  void AddOneRepair() {
    AddSubscriber([](Env&, Connection& node) { EXPECT_EQ(*node.TriggerRepair(2), 1); });
  }

  void Finish() { EXPECT_FALSE(sim_.Run().failure); }

  ServerOptions options_;
  std::vector<std::uint32_t> repaired_;
  std::vector<std::string> heard_;
  Sim sim_;
};

TEST_F(JmxTest, ARepairReportsItsCourse) {
  AddOneRepair();
  Finish();
  EXPECT_THAT(heard_, ElementsAre("START 1", "PROGRESS 1", "SUCCESS 1", "COMPLETE 1"));
  EXPECT_THAT(repaired_, ElementsAre(2));
}

TEST_F(JmxTest, Cassandra21HasItsOwnKinds) {
  options_.legacy_kinds = true;
  AddOneRepair();
  Finish();
  EXPECT_THAT(heard_, ElementsAre("STARTED 1", "SESSION_SUCCESS 1", "FINISHED 1"));
}

TEST_F(JmxTest, NothingToRepairIsCommandZeroAndSilent) {
  AddSubscriber([](Env&, Connection& node) { EXPECT_EQ(*node.TriggerRepair(0), 0); });
  Finish();
  EXPECT_THAT(heard_, IsEmpty());
}

TEST_F(JmxTest, ALostNotificationLeavesAGap) {
  AddOneRepair();
  sim_.Drop({.label = "notify START"});
  Finish();
  EXPECT_THAT(heard_, ElementsAre("PROGRESS 1", "SUCCESS 1", "COMPLETE 1"));
}

TEST_F(JmxTest, ASlowNotificationHoldsUpThoseAfterIt) {
  AddOneRepair();
  MessageTrap start = sim_.Hold({.label = "notify START"});
  sim_.RunFor(seconds(5));
  EXPECT_THAT(heard_, IsEmpty());
  start.Release();
  Finish();
  EXPECT_THAT(heard_, ElementsAre("START 1", "PROGRESS 1", "SUCCESS 1", "COMPLETE 1"));
}

TEST_F(JmxTest, ANotificationThatWasGivenUpIsNeverHeardOutOfOrder) {
  AddOneRepair();
  MessageTrap start = sim_.Hold({.label = "notify START"});
  sim_.RunFor(seconds(30));
  start.Release();
  Finish();
  EXPECT_THAT(heard_, ElementsAre("PROGRESS 1", "SUCCESS 1", "COMPLETE 1"));
}

TEST_F(JmxTest, AListenerHearsOthersRepairsButNothingFromBeforeItSubscribed) {
  sim_.AddClient("other", [](Env& env) {
    EXPECT_TRUE((*Connection::Open(env, "node", seconds(5)))->TriggerRepair(4).ok());
  });
  sim_.RunFor(seconds(1));
  AddSubscriber([](Env&, Connection& node) { EXPECT_TRUE(node.Inspect()->repairing()); });
  Finish();
  EXPECT_THAT(heard_, ElementsAre("PROGRESS 1", "SUCCESS 1", "COMPLETE 1"));
}

TEST_F(JmxTest, CancellingEndsEveryRepair) {
  AddSubscriber([](Env& env, Connection& node) {
    EXPECT_TRUE(node.TriggerRepair(10).ok());
    EXPECT_TRUE(node.TriggerRepair(20).ok());
    env.Sleep(seconds(1)).IgnoreError();
    EXPECT_TRUE(node.CancelRepairs().ok());
    EXPECT_FALSE(node.Inspect()->repairing());
  });
  Finish();
  EXPECT_THAT(heard_, ::testing::IsSupersetOf({"ABORT 1", "COMPLETE 1", "ABORT 2", "COMPLETE 2"}));
  EXPECT_THAT(repaired_, IsEmpty());
}

TEST_F(JmxTest, ARestartClosesConnections) {
  AddSubscriber([this](Env&, Connection& node) {
    sim_.node("node").Restart();
    EXPECT_TRUE(absl::IsUnavailable(node.TriggerRepair(1).status()));
  });
  Finish();
}

TEST_F(JmxTest, ATriggerThatArrivesAfterItsConnectionClosedStartsNothing) {
  AddSubscriber([](Env&, Connection& node) {
    EXPECT_TRUE(absl::IsDeadlineExceeded(node.TriggerRepair(1).status()));
  });
  MessageTrap trigger = sim_.Hold({.label = "trigger repair"});
  sim_.RunFor(minutes(3));
  trigger.Release();
  sim_.RunFor(minutes(1));
  EXPECT_THAT(repaired_, IsEmpty());
}

TEST(JmxInbox, DropsDuplicatesStrangersAndOnOverflowTheOldest) {
  Sim sim;
  sim.AddClient("client", [](Env& env) {
    Socket receiver = *env.Bind();
    const Address address = receiver.address();
    Inbox inbox(env, std::move(receiver), /*connection=*/7);
    Socket sender = *env.Bind();
    const auto put = [&](std::uint32_t sequence, std::uint32_t connection = 7) {
      Notification notification;
      notification.set_sequence(sequence);
      notification.set_connection(connection);
      EXPECT_TRUE(sender.Send(address, notification.SerializeAsString()).ok());
      env.Sleep(seconds(1)).IgnoreError();
    };
    for (std::uint32_t sequence = 1; sequence <= Inbox::kCapacity + 2; ++sequence) put(sequence);
    put(3);
    put(Inbox::kCapacity + 3, /*connection=*/6);
    EXPECT_EQ(inbox.Take()->sequence(), 3);
    put(3);
    EXPECT_EQ(inbox.Take()->sequence(), 4);
  });
  EXPECT_FALSE(sim.Run().failure);
}

}  // namespace
}  // namespace detsim::jmx
