#include <gmock/gmock.h>

#include <cstdint>
#include <memory>

#include "detsim/repair/scenario.h"
#include "detsim/repair/workload.pb.h"

namespace detsim::repair {
namespace {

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
