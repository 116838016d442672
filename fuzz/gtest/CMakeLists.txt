# DETSIM_TEST. The user chooses a main().
detsim_library(gtest INSTALL
  SOURCES src/sim_test.cc src/test_scenario.cc src/test_settings.cc
  PUBLIC detsim::search GTest::gtest
  PRIVATE detsim::runner absl::cleanup)
