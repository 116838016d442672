detsim_library(holds_scenario
  SOURCES src/checks.cc src/cluster.cc src/ledger.cc src/liveness.cc src/operator.cc src/replies.cc
          src/scenario.cc src/steps.cc src/variants.cc src/workload.cc
  PROTOS detsim/holds/workload.proto
  PUBLIC detsim::holds detsim::scenario_common
  PRIVATE absl::time)

detsim_test(holds_scenario_test
  SOURCES tests/checks_test.cc tests/purge_story_test.cc tests/race_story_test.cc tests/release_story_test.cc
          tests/workload_test.cc
  LINK detsim::holds_scenario)
