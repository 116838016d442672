detsim_program(detsim-bench SOURCES workloads.cc LINK detsim::search)

detsim_program(detsim-bug-bench SOURCES bugs.cc
  LINK detsim_bundled_scenarios detsim::protocol_scenarios CLI11::CLI11)

# The references that speed.sh compares against, and its program for `detsim exec`. Only it builds them.
detsim_program(peer-floor SOURCES peers/floor.cc LINK Boost::context)
detsim_program(small-program SOURCES small_program.cc LINK Threads::Threads)
set(peers peer-floor small-program)
find_library(SIMGRID_LIBRARY simgrid)
if(SIMGRID_LIBRARY)
  detsim_program(peer-simgrid SOURCES peers/simgrid.cc LINK ${SIMGRID_LIBRARY})
  list(APPEND peers peer-simgrid)
endif()
set_target_properties(${peers} PROPERTIES EXCLUDE_FROM_ALL ON
                                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/peers)
