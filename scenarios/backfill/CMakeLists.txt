detsim_library(backfill_scenario
  SOURCES src/checks.cc src/cluster.cc src/liveness.cc src/operator.cc src/replies.cc
          src/scenario.cc src/steps.cc src/stored.cc src/timing.cc src/variants.cc
          src/workers.cc src/workload.cc
  PROTOS detsim/backfill/workload.proto
  PUBLIC detsim::backfill detsim::scenario_common)

detsim_test(backfill_scenario_test
  SOURCES tests/checks_test.cc tests/race_story_test.cc tests/workload_test.cc
          tests/upstream_story_test.cc
  LINK detsim::backfill_scenario)
