#include <gmock/gmock.h>

#include <cstdint>
#include <memory>

#include "detsim/repair/scenario.h"
#include "detsim/repair/workload.pb.h"

namespace detsim::repair {
namespace {

void ExpectEachFaultyVariantIsCaught(const Scenario& scenario) {
  for (const Variant& variant : scenario.variants) {
    if (variant.breaks.empty()) continue;
    bool caught = false;
    for (std::uint64_t seed = 1; seed <= 20'000 && !caught; ++seed) {
      const Verdict verdict = RunSeed(seed, scenario, variant.name);
      if (!verdict.failure) continue;
      EXPECT_THAT(variant.breaks, ::testing::Contains(verdict.failure->invariant))
          << variant.name << ", seed " << seed << ": " << verdict.failure->message;
      caught = verdict.failure->invariant == variant.breaks.front();
    }
    EXPECT_TRUE(caught) << variant.name;
  }
}

void ExpectFixedPasses(const Scenario& scenario) {
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    const Verdict verdict = RunSeed(seed, scenario, "fixed");
    ASSERT_FALSE(verdict.failure) << "seed " << seed << ": " << verdict.failure->message;
  }
}

TEST(RepairTimestamps, EachFaultyVariantBreaksItsDefiningInvariant) {
  ExpectEachFaultyVariantIsCaught(RepairTimestampsScenario());
}

TEST(RepairTimestamps, FixedPassesAShortSweep) { ExpectFixedPasses(RepairTimestampsScenario()); }

TEST(RepairUpgrade, EachFaultyVariantBreaksItsDefiningInvariant) {
  ExpectEachFaultyVariantIsCaught(RepairUpgradeScenario());
}

TEST(RepairUpgrade, FixedPassesAShortSweep) { ExpectFixedPasses(RepairUpgradeScenario()); }

TEST(RepairWorkload, AnEditedWorkloadThatCannotRunIsRejected) {
  const auto accepts = [](const workload::Setup& setup, const workload::Op& op) {
    const Workload edited{.setup = std::make_shared<workload::Setup>(setup),
                          .operations = {{1, std::make_shared<workload::Op>(op)}}};
    return RepairTimestampsScenario().workload.validate(edited, Parameters()).ok();
  };
  workload::Setup setup;
  workload::Op op;
  EXPECT_FALSE(accepts(setup, op)) << "no kind";
  op.mutable_segment()->set_range(1);
  EXPECT_FALSE(accepts(setup, op)) << "no such range";
  setup.set_extra_nodes(1);
  EXPECT_TRUE(accepts(setup, op));
  setup.set_extra_replicas(2);
  EXPECT_FALSE(accepts(setup, op)) << "more replicas than nodes";
}

}  // namespace
}  // namespace detsim::repair
