# What the bundled scenarios share.
add_library(detsim_scenario_common INTERFACE)
add_library(detsim::scenario_common ALIAS detsim_scenario_common)
target_include_directories(detsim_scenario_common INTERFACE include)
target_link_libraries(detsim_scenario_common INTERFACE detsim::cassandra detsim::search)

detsim_test(scenario_common_test SOURCES tests/audited_test.cc LINK detsim::scenario_common)
