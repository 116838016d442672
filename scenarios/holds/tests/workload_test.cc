#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "detsim/holds/scenario.h"
#include "story.h"

namespace detsim::holds {
namespace {

bool CanRun(const std::string& setup, const std::string& op) {
  const Workload edited{
      .setup = std::make_shared<workload::Setup>(FromText<workload::Setup>(setup)),
      .operations = {{1, std::make_shared<workload::Op>(FromText<workload::Op>(op))}}};
  return HoldReleaseScenario().workload.validate(edited, Parameters()).ok();
}

TEST(HoldReleaseWorkload, AnEditedWorkloadThatCannotRunIsRejected) {
  EXPECT_TRUE(CanRun("dc2_nodes: 1", "remove_node { node: 1 }"));
  EXPECT_FALSE(CanRun("", "remove_node { node: 1 }"));
  EXPECT_FALSE(CanRun("", "remove_node {}")) << "the first node stays";
  EXPECT_FALSE(CanRun("", "backup { task: 1 }"));
  EXPECT_FALSE(CanRun("", "write { table: 1 }"));
  EXPECT_FALSE(CanRun("", "delay_seconds: 1")) << "no kind";
  EXPECT_FALSE(CanRun("second_bucket: true", "purge {}"));
  EXPECT_FALSE(CanRun("extra_nodes: 1 dc2_nodes: 4294967295", "purge {}"));
}

}  // namespace
}  // namespace detsim::holds
