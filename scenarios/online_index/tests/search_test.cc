#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "detsim/online_index/scenario.h"
#include "detsim/online_index/workload.pb.h"

namespace detsim::online_index {
namespace {

TEST(OnlineIndexSearch, CatchesEachFaultyVariantByItsDefiningInvariant) {
  const Scenario scenario = OnlineIndexScenario();
  for (const Variant& variant : scenario.variants) {
    if (variant.breaks.empty()) continue;
    std::set<std::string> broken;
    for (std::uint64_t seed = 1; seed <= 20'000 && !broken.contains(variant.breaks[0]); ++seed) {
      const Verdict verdict = RunSeed(seed, scenario, variant.name);
      if (verdict.failure) broken.insert(verdict.failure->invariant);
    }
    EXPECT_THAT(broken, testing::Contains(variant.breaks[0])) << variant.name;
    EXPECT_THAT(broken, testing::IsSubsetOf(variant.breaks)) << variant.name;
  }
}

TEST(OnlineIndexSearch, FixedPassesAndReachesEveryInterestingCase) {
  const Scenario scenario = OnlineIndexScenario();
  std::set<std::string> missed(scenario.sometimes.begin(), scenario.sometimes.end());
  for (std::uint64_t seed = 1; seed <= 1'500; ++seed) {
    const Verdict verdict = RunSeed(seed, scenario, "fixed");
    ASSERT_FALSE(verdict.failure) << "seed " << seed << ": " << verdict.failure->message;
    for (const auto& [name, reached] : verdict.sometimes) {
      if (reached) missed.erase(std::string(name.text()));
    }
  }
  EXPECT_THAT(missed, testing::IsEmpty());
}

TEST(OnlineIndexWorkload, RefusesNodesAndValuesThatDoNotExist) {
  auto setup = std::make_shared<workload::Setup>();
  auto op = std::make_shared<workload::Op>();
  const auto can_run = [&] {
    return OnlineIndexScenario().workload.validate({setup, {{1, op}}}, {}).ok();
  };
  EXPECT_FALSE(can_run());
  setup->add_nodes();
  EXPECT_TRUE(can_run());
  op->set_node(1);
  EXPECT_FALSE(can_run());
  setup->add_nodes();
  EXPECT_TRUE(can_run());
  op->mutable_values()->set_colour(static_cast<workload::Value>(99));
  EXPECT_FALSE(can_run());
}

}  // namespace
}  // namespace detsim::online_index
