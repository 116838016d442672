detsim_library(online_index_scenario
  SOURCES src/checks.cc src/cluster.cc src/leftovers.cc src/liveness.cc src/operator.cc
          src/reference.cc src/replies.cc src/scenario.cc src/steps.cc src/stored.cc
          src/variants.cc src/workload.cc
  PROTOS detsim/online_index/workload.proto
  PUBLIC detsim::online_index detsim::scenario_common)

detsim_test(online_index_scenario_test
  SOURCES tests/api_story_test.cc tests/checks_test.cc tests/race_story_test.cc
          tests/workload_test.cc
  LINK detsim::online_index_scenario)
