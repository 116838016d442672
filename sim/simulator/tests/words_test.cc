// What a recording says of decisions and messages.

#include <algorithm>

#include "support.h"

namespace detsim {
namespace {

using proto::Event;

const Event& FirstEventOf(const OneFault& run, Event::Kind kind) {
  const auto found = std::ranges::find(run.events, kind, &Event::kind);
  return found != run.events.end() ? *found : Event::default_instance();
}

TEST(Words, AChoiceIsRecordedByItsValuesName) {
  OneFault run({Kind::kChoice, 2});
  Sim sim(run.controls());
  sim.AddClient("client", [](Env& env) {
    const auto name = [](std::uint32_t value) { return value == 1 ? "refused" : "applied late"; };
    EXPECT_EQ(env.Choose("write fails", 3, name), 2);
  });
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_EQ(run.deviation.description(), "chose  applied late  ('write fails' in client/main)");
}

TEST(Words, AClockJumpSaysHowFarItMoved) {
  OneFault run({Kind::kClockJump, Nanoseconds(1ms)}, /*nth=*/2);
  Sim sim(run.controls());
  Node client = sim.AddClient("client", [&](Env& env) {
    Nap(env, 1s);
    client.SetClockOffset(1s);
    Nap(env, 1s);
  });
  sim.Allow(ClockJumps().UpTo(1s));
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_THAT(run.deviation.description(), HasSubstr("set back by 999ms"));
}

TEST(Words, AStallAndACrashAreTracedWhenTheyTakeEffect) {
  for (const internal::Outcome outcome :
       {internal::Outcome{Kind::kStall, Nanoseconds(1s)},
        internal::Outcome{Kind::kCrash, Nanoseconds(1s), Nanoseconds(5s)}}) {
    OneFault run(outcome);
    Sim sim(run.controls());
    sim.AddNode("server", [](Env& env) { Nap(env, 5s); });
    sim.AddClient("client", [](Env& env) { Nap(env, 9s); });
    sim.Allow(Stalls("server").UpTo(1s) | Crashes("server").UpTo(1s));
    EXPECT_TRUE(Passes(sim.Run()));
    const Event& event = FirstEventOf(run, Event::DEVIATION);
    EXPECT_EQ(event.time_ns(), Nanoseconds(5s));
    EXPECT_EQ(event.deviation(), 1);
    EXPECT_EQ(event.text(), run.deviation.description());
  }
}

TEST(Words, APayloadIsTracedInTheTestsOwnWords) {
  OneFault run({Kind::kDrop});
  Sim sim(run.controls());
  sim.DescribePayloads([](const SentMessage& message) {
    return message.payload[0] == 1 ? Concat("vote term=", int{message.payload[1]}) : "";
  });
  std::vector<std::string> received;
  sim.AddNode("server", Inbox(received));
  sim.AddClient("client", [](Env& env) {
    SendTo(env, "server", "\x01\x07");
    SendTo(env, "server", "other");
  });
  sim.Allow(MessageLoss());
  EXPECT_TRUE(Passes(sim.Run()));
  EXPECT_THAT(run.deviation.description(), HasSubstr("vote term=7"));
  std::vector<std::string> sent;
  for (const Event& event : run.events) {
    if (event.kind() == Event::SEND) sent.push_back(event.text());
  }
  EXPECT_THAT(sent, ElementsAre("vote term=7", "\"other\""));
}

}  // namespace
}  // namespace detsim
