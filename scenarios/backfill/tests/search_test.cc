#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "detsim/backfill/scenario.h"
#include "detsim/backfill/workload.pb.h"

namespace detsim::backfill {
namespace {

// The first failure of the variant's defining invariant. Those on the way must be listed too.
std::optional<Failure> SearchFor(const Scenario& scenario, const Variant& variant) {
  for (std::uint64_t seed = 1; seed <= 20'000; ++seed) {
    const std::optional<Failure> failure = RunSeed(seed, scenario, variant.name).failure;
    if (!failure) continue;
    if (failure->invariant == variant.breaks.front()) return failure;
    EXPECT_THAT(variant.breaks, testing::Contains(failure->invariant))
        << variant.name << ", seed " << seed << ": " << failure->message;
  }
  return std::nullopt;
}

TEST(BackfillSearch, CatchesEachFaultyVariantByItsDefiningInvariant) {
  const Scenario scenario = BackfillRecoveryScenario();
  for (const Variant& variant : scenario.variants) {
    if (variant.breaks.empty()) continue;
    EXPECT_TRUE(SearchFor(scenario, variant)) << variant.name;
  }
}

TEST(BackfillSearch, ABreachOfIsolationNamesTheIndexItsOwnerAndTheKeyspace) {
  const std::optional<Failure> failure = SearchFor(
      BackfillRecoveryScenario(), {.name = "no-account-check", .breaks = {"tenant-isolation"}});
  ASSERT_TRUE(failure);
  EXPECT_THAT(failure->message,
              testing::MatchesRegex("keyspace account[12] got a data table for index by_.* of "
                                    "table[12], which belongs to account [12]"));
}

TEST(BackfillSearch, FixedPassesAndReachesEveryInterestingCase) {
  const Scenario scenario = BackfillRecoveryScenario();
  std::set<std::string> reached;
  for (std::uint64_t seed = 1; seed <= 1'000; ++seed) {
    const Verdict verdict = RunSeed(seed, scenario, "fixed");
    ASSERT_FALSE(verdict.failure) << "seed " << seed << ": " << verdict.failure->message;
    for (const SometimesCheck& check : verdict.sometimes) {
      if (check.reached) reached.emplace(check.name.text());
    }
  }
  EXPECT_THAT(reached, testing::UnorderedElementsAreArray(scenario.sometimes));
}

TEST(BackfillWorkload, RefusesServersAndAccountsThatDoNotExist) {
  const auto can_run = [](const backfill::Setup& setup, const Op& op) {
    const Workload workload{std::make_shared<backfill::Setup>(setup),
                            {{1, std::make_shared<Op>(op)}}};
    return BackfillRecoveryScenario().workload.validate(workload, {}).ok();
  };
  backfill::Setup setup;
  Op op;
  EXPECT_FALSE(can_run(setup, op));
  setup.add_servers();
  EXPECT_TRUE(can_run(setup, op));
  op.set_account(1);
  EXPECT_FALSE(can_run(setup, op));
  setup.set_extra_accounts(1);
  EXPECT_TRUE(can_run(setup, op));
  op.set_server(1);
  EXPECT_FALSE(can_run(setup, op));
}

}  // namespace
}  // namespace detsim::backfill
