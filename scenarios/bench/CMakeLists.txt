detsim_program(detsim-bench SOURCES workloads.cc LINK detsim::search)

# Has the detsim program's scenarios, and reaches into the search for its baselines.
get_target_property(scenarios detsim LINK_LIBRARIES)
list(REMOVE_ITEM scenarios detsim::main)
detsim_program(detsim-bug-bench SOURCES bugs.cc ../src/register.cc LINK ${scenarios} CLI11::CLI11)
target_compile_options(detsim-bug-bench PRIVATE -O0)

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
