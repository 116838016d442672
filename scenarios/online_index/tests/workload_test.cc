#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>

#include "detsim/online_index/scenario.h"
#include "detsim/online_index/workload.pb.h"

namespace detsim::online_index {
namespace {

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
