detsim_library(protocol_scenarios
  SOURCES src/commit.cc src/paxos.cc
  PROTOS detsim/protocols/workload.proto
  PUBLIC detsim::protocols detsim::scenario_common)

# A program of its own, because the deepest of these bugs are beyond `detsim check`.
detsim_program(detsim-protocols SOURCES register.cc LINK detsim::main detsim::protocol_scenarios)
