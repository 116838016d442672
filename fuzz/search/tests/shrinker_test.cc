#include "detsim/internal/shrink/shrinker.h"

#include <google/protobuf/descriptor.pb.h>

#include "detsim/generator.h"
#include "detsim/internal/message_text.h"
#include "shrink/message_edits.h"
#include "support.h"

namespace detsim::internal {
namespace {

Shrunk ShrinkHere(const Subject& subject, const Plan& plan, ShrinkOptions options = {}) {
  const Failure failure = ExecutePlan(subject, plan).verdict.failure.value();
  options.run = [&](const Plan& candidate, std::uint64_t nearby) {
    return AttemptInProcess(subject, candidate, nearby, failure);
  };
  return Shrink(subject, plan, failure, options);
}

proto::Deviation Deviate(const std::string& site, std::uint32_t visit, proto::Deviation::Kind kind,
                         std::int64_t amount) {
  proto::Deviation deviation;
  deviation.set_task("client");
  deviation.set_site(site);
  deviation.set_occurrence(visit);
  deviation.set_kind(kind);
  deviation.set_amount(amount);
  return deviation;
}

// "hard" needs two faults. "easy" needs one, but the second of those masks it.
void BuildTwoBugs(Sim& sim, const RunInput& /*input*/) {
  sim.AddClient("client", [&sim](Env& env) {
    bool easy = false;
    bool late = false;
    bool hard = false;
    for (int round = 1; round <= 100; ++round) {
      env.Buggify("irrelevant");
      easy = env.Buggify("easy") || easy;
      const Instant start = env.Now();
      env.Point("work");
      late = late || env.Now() - start > 2500ms;
      hard = (env.Buggify("hard") && late) || hard;
    }
    if (hard) sim.Fail("hard", "late, then unlucky");
    if (easy) sim.Fail("easy", "unlucky");
  });
  sim.Allow(Stalls() | Pauses());
}

TEST(Shrinker, MergesTwoFaultsOfAnyKindThatLasts) {
  const Scenario scenario = {.name = "unused"};
  const Failure failure = {.invariant = "too-long"};
  for (const KindTraits& traits : kKinds) {
    if (traits.unit != Unit::kDuration) continue;
    const auto kind = static_cast<proto::Deviation::Kind>(traits.kind);
    const auto run = [&](const Plan& plan, std::uint64_t /*nearby*/) {
      Duration total{};
      for (const auto& each : plan.deviations)
        total += Duration(each.kind() == kind ? each.amount() : 0);
      return total >= 2s ? Attempt{failure, plan.deviations} : Attempt{};
    };
    const Plan plan = {
        .deviations = {Deviate("a", 1, kind, 1'000'000'000), Deviate("b", 1, kind, 1'000'000'000)}};
    EXPECT_EQ(Shrink({.scenario = &scenario}, plan, failure, {.run = run}).plan.deviations.size(),
              1)
        << traits.name;
  }
}

TEST(Shrinker, RemovesTheLivesBeforeTheOneThatFails) {
  const Scenario scenario = {.name = "lives", .build = [](Sim& sim, const RunInput& /*input*/) {
                               sim.AddNode("node", [&sim](Env& env) {
                                 env.Point("work");
                                 if (env.Buggify("bug")) sim.Fail("bug", "unlucky");
                               });
                               sim.Allow(Crashes());
                             }};
  Plan plan;
  for (const char* life : {"node", "node#2"}) {
    plan.deviations.push_back(Deviate("pass:work", 1, proto::Deviation::CRASH, 1'000'000));
    plan.deviations.back().set_task(life);
  }
  plan.deviations.push_back(Deviate("choose:bug", 1, proto::Deviation::CHOICE, 1));
  plan.deviations.back().set_task("node#3");
  const Shrunk shrunk = ShrinkHere({&scenario, "fixed", {}}, plan);
  ASSERT_EQ(shrunk.plan.deviations.size(), 1);
  EXPECT_EQ(shrunk.plan.deviations[0].task(), "node");
}

class TwoBugsTest : public ::testing::Test {
 protected:
  TwoBugsTest() {
    for (std::uint32_t visit = 1; visit <= 100; ++visit) {
      plan_.deviations.push_back(Deviate("choose:irrelevant", visit, proto::Deviation::CHOICE, 1));
    }
    plan_.deviations.push_back(Deviate("choose:easy", 5, proto::Deviation::CHOICE, 1));
    plan_.deviations.push_back(Deviate("pass:work", 30, proto::Deviation::PAUSE, 47'000'000'000));
    plan_.deviations.push_back(Deviate("choose:hard", 60, proto::Deviation::CHOICE, 1));
  }

  const Scenario scenario_{.name = "two-bugs", .build = BuildTwoBugs};
  const Subject subject_{&scenario_, "fixed", {}};
  Plan plan_{.noise = {.seed = 5, .latency = true, .random = true}};
};

TEST_F(TwoBugsTest, ShrinkingKeepsTheBugThatItStartedWith) {
  const Shrunk shrunk = ShrinkHere(subject_, plan_);
  EXPECT_TRUE(shrunk.minimal);
  EXPECT_EQ(ExecutePlan(subject_, shrunk.plan).verdict.failure->invariant, "hard");
  ASSERT_EQ(shrunk.plan.deviations.size(), 2);
  EXPECT_EQ(shrunk.plan.deviations[0].description(), "stalled  client/main for 3s at 'work'");
  EXPECT_FALSE(shrunk.plan.noise.latency || shrunk.plan.noise.random);
  EXPECT_EQ(ShrinkHere(subject_, plan_).runs, shrunk.runs);
}

TEST_F(TwoBugsTest, ShrinkingThatIsCutShortKeepsItsBestResult) {
  std::size_t best = 0;
  const auto note = [&](const Plan& plan, const Failure&, std::uint64_t) {
    best = plan.deviations.size();
  };
  for (const ShrinkOptions& options :
       {ShrinkOptions{.on_progress = note, .max_runs = 8},
        ShrinkOptions{.on_progress = note, .interrupted = [&] { return best > 0; }}}) {
    best = 0;
    const Shrunk shrunk = ShrinkHere(subject_, plan_, options);
    EXPECT_FALSE(shrunk.minimal);
    EXPECT_LE(shrunk.runs, 8);
    EXPECT_EQ(shrunk.plan.deviations.size(), best);
    EXPECT_EQ(ExecutePlan(subject_, shrunk.plan).verdict.failure->invariant, "hard");
  }
}

// An account whose balance, the reference model, never goes below zero. A withdrawal that is
// stalled is applied twice.
Scenario AccountScenario() {
  const auto amounts = [](int least, int most) {
    return rc::gen::map(rc::gen::inRange<std::int64_t>(least, most), NumberOf);
  };
  struct Balance {
    explicit Balance(const NoSetup& /*setup*/) {}
    std::int64_t value = 0;
  };
  const auto build = [](Sim& sim, const RunInput& input) {
    sim.AddClient("client", [&input](Env& env) {
      std::int64_t balance = 0;
      for (const Operation& operation : input.workload.operations) {
        const std::int64_t amount = operation.As<Int64Value>().value();
        const Instant start = env.Now();
        Task task = env.Spawn(Concat("op-", operation.id), [&] { env.Point("apply"); });
        task.Join().IgnoreError();
        balance += amount < 0 && env.Now() > start ? 2 * amount : amount;
        RC_ASSERT(balance >= 0);
      }
    });
    sim.Allow(Stalls());
  };
  return {.name = "account",
          .workload = WorkloadGenerator<NoSetup, Int64Value, Balance>()
                          .Add(1, amounts(1, 1000))
                          .Add(1, amounts(-1000, 0))
                          .Require([](const Balance& b, const Int64Value& op) {
                            return b.value >= -op.value();
                          })
                          .Apply([](Balance& balance, const Int64Value& op) {
                            balance.value += op.value();
                          })
                          .Length(20, 40)
                          .Build(),
          .build = build};
}

TEST(Shrinker, ShrinksOperationsWithTheScheduleAndKeepsTheirPreconditions) {
  const Scenario scenario = AccountScenario();
  const Subject subject{&scenario, "fixed", {}};
  const RecordedRun run(subject, FirstFailingSeed(subject, 1000).value());
  EXPECT_EQ(run.verdict.failure->invariant, "property");
  EXPECT_THAT(run.verdict.failure->message, ::testing::HasSubstr("balance >= 0"));
  EXPECT_THAT(run.verdict.failure->place, ::testing::HasSubstr("shrinker_test.cc:"));

  const Shrunk shrunk = ShrinkHere(subject, run.plan);
  EXPECT_TRUE(ValidateWorkload(subject, shrunk.plan.workload).ok());
  EXPECT_EQ(shrunk.plan.deviations.size(), 1);
  std::vector<std::int64_t> amounts;
  amounts.reserve(shrunk.plan.workload.operations.size());
  for (const Operation& operation : shrunk.plan.workload.operations) {
    amounts.push_back(operation.As<Int64Value>().value());
  }
  EXPECT_THAT(amounts, ::testing::ElementsAre(1, -1));
}

TEST(Shrinker, BisectsANumberToTheEdgeOfTheFailure) {
  for (const auto& [start, edge] : {std::pair<std::int64_t, std::int64_t>{999'999, 4097},
                                    {-70'000, -1000},
                                    {31, 17},
                                    {INT64_MAX, 1'700'000'000'000'000'001}}) {
    const auto build = [least = std::abs(edge)](Sim& sim, const RunInput& input) {
      sim.AddClient("client", [&input, least](Env&) {
        for (const Operation& operation : input.workload.operations) {
          RC_ASSERT(std::abs(operation.As<Int64Value>().value()) < least);
        }
      });
    };
    const Scenario scenario = {
        .workload =
            WorkloadGenerator<NoSetup, Int64Value>().Add(1, rc::gen::just(NumberOf(start))).Build(),
        .build = build};
    const Subject subject{&scenario, "fixed", {}};
    const Shrunk shrunk = ShrinkHere(subject, StartingPlan(subject, 1));
    ASSERT_EQ(shrunk.plan.workload.operations.size(), 1);
    EXPECT_EQ(shrunk.plan.workload.operations[0].As<Int64Value>().value(), edge);
    EXPECT_LT(shrunk.runs, 300);
  }
}

TEST(Generator, FollowsItsSeedAndItsModel) {
  const Scenario scenario = AccountScenario();
  const Subject subject{&scenario, "fixed", {}};
  const auto text_of = [&](std::uint64_t seed) {
    std::string text;
    for (const Operation& operation : StartingPlan(subject, seed).workload.operations) {
      text += scenario.workload.describe(*operation.body);
    }
    return text;
  };
  EXPECT_EQ(text_of(1), text_of(1));
  EXPECT_NE(text_of(1), text_of(2));
  Workload workload = StartingPlan(subject, 1).workload;
  EXPECT_TRUE(ValidateWorkload(subject, workload).ok());
  workload.operations[0].body = std::make_shared<Int64Value>(NumberOf(-1));
  EXPECT_EQ(ValidateWorkload(subject, workload).message(),
            "operation 1 {value: -1} fails its precondition");
}

TEST(Generator, RefusesASetupOfAnotherTypeOrThatCannotRun) {
  using Size = google::protobuf::UInt32Value;
  const WorkloadSource source = WorkloadGenerator<Size, Int64Value>()
                                    .RequireSetup([](const Size& size) { return size.value() < 9; })
                                    .Build();
  const auto size = std::make_shared<Size>();
  EXPECT_TRUE(source.validate({.setup = size}, {}).ok());
  size->set_value(9);
  EXPECT_EQ(source.validate({.setup = size}, {}).message(),
            "the scenario cannot run the setup {value: 9}");
  EXPECT_EQ(source.validate({.setup = std::make_shared<Int64Value>()}, {}).message(),
            "the setup must be a google.protobuf.UInt32Value");
}

TEST(Workload, ReadAsTheWrongTypeNamesBoth) {
  using ::testing::ThrowsMessage;
  const Operation operation = {1, std::make_shared<Int64Value>()};
  EXPECT_THAT([&] { operation.As<google::protobuf::BoolValue>(); },
              ThrowsMessage<std::logic_error>(::testing::HasSubstr(
                  "read as a google.protobuf.BoolValue, but is a google.protobuf.Int64Value")));
  EXPECT_THAT([] { Workload().SetupAs<Int64Value>(); },
              ThrowsMessage<std::logic_error>(::testing::HasSubstr("but there is none")));
}

TEST(MessageEdits, AreAllLighterAndEndAtTheEmptyMessage) {
  google::protobuf::DescriptorProto message;
  Int64Value::descriptor()->CopyTo(&message);
  message.add_reserved_range()->set_start(-70000);
  while (WeightOf(message, Grain::kCoarse) > 0) {
    const auto edits = SimplerMessages(message, Grain::kCoarse);
    ASSERT_FALSE(edits.empty()) << MessageText(message);
    for (const auto& edit : edits) {
      ASSERT_TRUE(WeightOf(*edit, Grain::kCoarse) < WeightOf(message, Grain::kCoarse));
    }
    message.CopyFrom(*edits.back());
  }
}

}  // namespace
}  // namespace detsim::internal
