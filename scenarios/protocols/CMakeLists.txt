detsim_library(protocol_scenarios
  SOURCES src/commit.cc src/paxos.cc
  PROTOS detsim/protocols/workload.proto
  PUBLIC detsim::protocols detsim::scenario_common)

# A program of its own, because the deepest of these bugs are beyond `detsim check`.
detsim_program(detsim-protocols SOURCES register.cc LINK detsim::main detsim::protocol_scenarios)

if(DETSIM_BUILD_TESTS)
  set(cases CorpusFailsOnItsVariants)
  # Thousands of runs each, which is too many for an instrumented build.
  if(NOT DETSIM_SANITIZE)
    list(APPEND cases FixedPasses CorpusOutlivesOtherTimers MilestonesAimTheSearch)
  endif()
  foreach(case IN LISTS cases)
    add_test(NAME Protocols.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/end_to_end.sh
                                            $<TARGET_FILE:detsim-protocols> ${case})
  endforeach()
endif()
