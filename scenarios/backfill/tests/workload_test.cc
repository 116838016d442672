#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "detsim/backfill/scenario.h"
#include "detsim/backfill/workload.pb.h"

namespace detsim::backfill {
namespace {

TEST(BackfillWorkload, RefusesServersAndAccountsThatDoNotExist) {
  const auto can_run = [](const workload::Setup& setup, const workload::Op& op) {
    const Workload edited{std::make_shared<workload::Setup>(setup),
                          {{1, std::make_shared<workload::Op>(op)}}};
    return BackfillRecoveryScenario().workload.validate(edited, {}).ok();
  };
  workload::Setup setup;
  workload::Op op;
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
