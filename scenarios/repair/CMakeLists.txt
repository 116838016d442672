detsim_library(repair_scenario
  SOURCES src/attempts.cc src/checks.cc src/cluster.cc src/gossip.cc src/liveness.cc
          src/operator.cc src/scenario.cc src/steps.cc src/timing.cc src/triggers.cc
          src/variants.cc src/workload.cc
  PROTOS detsim/repair/workload.proto
  PUBLIC detsim::repair detsim::scenario_common)

detsim_test(repair_scenario_test
  SOURCES tests/checks_test.cc tests/workload_test.cc tests/timestamps_story_test.cc
          tests/upgrade_story_test.cc
  LINK detsim::repair_scenario)
