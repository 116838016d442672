#include "detsim/internal/explain/explain.h"

#include <algorithm>
#include <string>

#include "detsim/internal/explain/compare.h"
#include "detsim/mutex.h"
#include "detsim/rpc.h"
#include "support.h"

namespace detsim::internal {
namespace {

using google::protobuf::StringValue;
using proto::Difference;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr Method<StringValue, StringValue> kSwapText = {"swap"};

struct EventRelay final : DeviationList {
  void OnEvent(const proto::Event& event) override { on_event(event); }
  std::function<void(const proto::Event&)> on_event;
};

// Finds, shrinks and explains the first failure of a scenario, in this process.
class ExplainTest : public ::testing::Test {
 protected:
  void Find(std::function<void(Sim&)> build) {
    scenario_.build = [build](Sim& sim, const RunInput&) { build(sim); };
    const RecordedRun found(subject_, FirstFailingSeed(subject_, 2000, {}).value());
    const Failure& sought = *found.verdict.failure;
    const auto attempt = [&](const Plan& plan, std::uint64_t nearby) {
      return AttemptInProcess(subject_, plan, nearby, sought);
    };
    plan_ = Shrink(subject_, found.plan, sought, {.run = attempt}).plan;
  }

  proto::Explanation Explained(ExplainOptions options = {}) {
    options.run = [&](const RunRequest& request) {
      EventRelay relay;
      relay.wants_events = request.on_event != nullptr;
      relay.on_event = request.on_event;
      const Verdict verdict = request.branch
                                  ? ExecuteBranch(subject_, request.plan, *request.branch, {&relay})
                                  : ExecutePlan(subject_, request.plan, {&relay}).verdict;
      ++runs_;
      proto::RunOutcome outcome;
      outcome.set_steps(verdict.steps);
      if (verdict.failure) outcome.mutable_failure()->set_invariant(verdict.failure->invariant);
      return outcome;
    };
    options.describe = [](const Operation& operation) { return Concat("#", operation.id); };
    return Explain(subject_, plan_, options).value();
  }

  Scenario scenario_ = {.name = "explained"};
  const Subject subject_ = {&scenario_, "fixed"};
  Plan plan_;
  int runs_ = 0;
};

std::string TextsOf(const proto::Cause& cause, Difference::Kind kind) {
  std::string texts;
  for (const Difference& each : cause.differences())
    texts += each.kind() == kind ? each.text() + "\n" : "";
  return texts;
}

absl::StatusOr<StringValue> SwapText(Env& env, const std::string& text) {
  StringValue request;
  request.set_value(text);
  return RpcClient(env, "store", kPort)
      .Call(kSwapText, request, {.timeout = 1s, .object = ObjectNamed("cell")});
}

// One cell, and a node that keeps logging the time.
std::string& AddCellAndTicker(Sim& sim) {
  std::string& cell = sim.Make<std::string>("none");
  sim.AddNode("store", [&](Env& env) {
    RpcServer server(env, kPort);
    server.Handle(kSwapText, [&](const StringValue& request, StringValue& reply) {
      reply.set_value("old=" + std::exchange(cell, request.value()));
      return absl::OkStatus();
    });
    server.Run().IgnoreError();
  });
  sim.AddNode("ticker", [](Env& env) {
    while (env.Sleep(500ms).ok())
      env.Log(Severity::kInfo, "tick at ", env.WallNow().time_since_epoch() / 1us);
  });
  return cell;
}

void BuildOvertakenWrite(Sim& sim) {
  std::string& cell = AddCellAndTicker(sim);
  sim.AddClient("writer", [&](Env& env) {
    SwapText(env, "a-1").IgnoreError();
    if (!SwapText(env, "a-2").ok()) return;
    env.Sleep(10s).IgnoreError();
    if (cell != "a-2") sim.Fail("last-write-wins", "the cell holds " + cell);
  });
  sim.Allow(Delays("writer").UpTo(5s));
}

TEST_F(ExplainTest, NamesTheTwoWritesThatChangedPlacesAndTheFieldThatDiffersButNoTick) {
  Find(BuildOvertakenWrite);
  const proto::Explanation explanation = Explained();
  ASSERT_EQ(explanation.causes_size(), 1);
  const proto::Cause& cause = explanation.causes(0);
  EXPECT_EQ(cause.twin(), proto::Cause::PASSES);
  EXPECT_THAT(TextsOf(cause, Difference::OTHER_ORDER),
              ::testing::ContainsRegex("a-2.*came before.*a-1"));
  EXPECT_THAT(TextsOf(cause, Difference::OTHER_VALUES), HasSubstr("old=[none | twin: a-1]"));
  for (const Difference& each : cause.differences())
    EXPECT_THAT(each.text(), Not(HasSubstr("tick")));
  EXPECT_EQ(Explained().SerializeAsString(), explanation.SerializeAsString());
}

TEST_F(ExplainTest, TheChanceOfFailureRisesToCertaintyWellBeforeTheEnd) {
  Find(BuildOvertakenWrite);
  const auto chances = Explained().chances();
  EXPECT_EQ(chances[0].step(), 0);
  EXPECT_LT(chances[0].failed(), chances[0].runs() / 2);
  const auto certain = std::ranges::find(chances, chances[0].runs(), &proto::Chance::failed);
  EXPECT_LT(certain->time_ns(), chances.rbegin()->time_ns() / 2);
  EXPECT_LE(runs_, 200);
}

TEST_F(ExplainTest, AStuckRunGivesItsLastProgressAndTheStepThatItNeverTook) {
  Find([](Sim& sim) {
    std::string& cell = AddCellAndTicker(sim);
    sim.AddClient("writer", [](Env& env) {
      while (!SwapText(env, "begun").ok()) continue;
      if (!env.Buggify("gives up")) SwapText(env, "done").IgnoreError();
    });
    sim.Eventually("finishes", 60s, [&] {
      return cell == "done" ? absl::OkStatus() : absl::InternalError("unfinished");
    });
  });
  const proto::Cause cause = Explained().causes(0);
  EXPECT_THAT(TextsOf(cause, Difference::LAST_PROGRESS), HasSubstr("\"begun\""));
  EXPECT_THAT(TextsOf(cause, Difference::NEVER_HERE), HasSubstr("\"done\""));
}

TEST_F(ExplainTest, TheWriteAtWhichARunFailsIsListedThoughTheTwinHasItToo) {
  Find([](Sim& sim) {
    std::string& cell = AddCellAndTicker(sim);
    bool& sealed = sim.Make<bool>(false);
    sim.OnSend([&](const SentMessage& message) {
      if (message.is_reply && sealed) sim.Fail("sealed", "it became " + cell);
    });
    sim.AddClient("writer", [&](Env& env) {
      sealed = env.Buggify("seals");
      if (sealed) env.Log(Severity::kInfo, "seals");
      SwapText(env, "late").IgnoreError();
    });
  });
  EXPECT_THAT(TextsOf(Explained().causes(0), Difference::LEADS_UP), HasSubstr("\"late\""));
}

TEST_F(ExplainTest, RepeatsAreFoldedAndThereAreAtMostTwelveDifferences) {
  Find([](Sim& sim) {
    AddCellAndTicker(sim);
    sim.AddClient("writer", [&](Env& env) {
      if (!env.Buggify("goes astray")) return;
      for (int i = 0; i < 50; ++i) env.Log(Severity::kWarning, "once more");
      for (int i = 0; i < 50; ++i) SwapText(env, Concat("key-", i)).IgnoreError();
      sim.Fail("stays", "key-17 is wrong");
    });
  });
  const proto::Cause cause = Explained().causes(0);
  EXPECT_LE(cause.differences_size(), kMaxDifferences);
  EXPECT_THAT(TextsOf(cause, Difference::ONLY_HERE), HasSubstr("\"key-17\""));
  const auto is_log = [](const Difference& each) { return each.text().ends_with("once more"); };
  ASSERT_EQ(std::ranges::count_if(cause.differences(), is_log), 1);
  EXPECT_EQ(std::ranges::find_if(cause.differences(), is_log)->count(), 50);
}

TEST_F(ExplainTest, ARunThatFailsPlainlyIsSetBesideAnotherSchedule) {
  Find([](Sim& sim) {
    sim.AddClient("program", [&](Env& env) {
      Mutex mutex(env);
      bool ready = false;
      Task user = env.Spawn("user", [&] {
        const MutexLock lock(mutex);
        if (!ready) sim.Fail("ready-first", "it was not ready");
      });
      Task maker = env.Spawn("maker", [&] {
        const MutexLock lock(mutex);
        ready = true;
      });
      user.Join().IgnoreError();
    });
  });
  const proto::Cause cause = Explained().causes(0);
  EXPECT_EQ(cause.kind(), proto::Cause::SCHEDULE);
  EXPECT_THAT(TextsOf(cause, Difference::OTHER_ORDER),
              AllOf(HasSubstr("program/user"), HasSubstr("came before program/maker")));
}

TEST_F(ExplainTest, ALongRunIsComparedInPartAndSaysSo) {
  Find([](Sim& sim) {
    sim.AddClient("writer", [&](Env& env) {
      for (int i = 0; i < 300; ++i) env.Yield();
      if (!env.Buggify("goes astray")) return;
      env.Log(Severity::kInfo, "astray");
      sim.Fail("stays", "it did not");
    });
  });
  const proto::Explanation explanation = Explained({.max_events = 50, .max_steps = 1000});
  EXPECT_THAT(TextsOf(explanation.causes(0), Difference::ONLY_HERE), HasSubstr("info: astray"));
  EXPECT_THAT(explanation.notes(),
              ::testing::ElementsAre(HasSubstr("only its steps"), HasSubstr("too long")));
  EXPECT_LE(runs_, 3);
}

TEST(CompareRuns, ARunDiffersInNothingFromItself) {
  const Scenario scenario = {.name = "any",
                             .build = [](Sim& sim, const RunInput&) { BuildOvertakenWrite(sim); }};
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    std::vector<proto::Event> events;
    EventRelay relay;
    relay.wants_events = true;
    relay.on_event = [&](const proto::Event& event) { events.push_back(event); };
    ExecuteSeed({&scenario, "fixed"}, seed, "random", {&relay});
    proto::Cause cause;
    CompareRuns(events, events, {}, cause);
    EXPECT_EQ(cause.difference_count(), 0) << seed;
  }
}

}  // namespace
}  // namespace detsim::internal
