# DETSIM_TEST and TracedSim. The user chooses a main().
detsim_library(gtest INSTALL
  SOURCES src/sim_test.cc src/test_properties.cc src/test_scenario.cc src/traced_sim.cc
  PUBLIC detsim::search GTest::gtest
  PRIVATE detsim::runner absl::cleanup)
