detsim_program(detsim-bench SOURCES workloads.cc LINK detsim::search)

# Has the detsim program's scenarios, and reaches into the search for its baselines.
get_target_property(scenarios detsim LINK_LIBRARIES)
list(REMOVE_ITEM scenarios detsim::main)
detsim_program(detsim-bug-bench SOURCES bugs.cc ../src/register.cc LINK ${scenarios} CLI11::CLI11)
target_include_directories(detsim-bug-bench PRIVATE ${PROJECT_SOURCE_DIR}/fuzz/src)
target_compile_options(detsim-bug-bench PRIVATE -O0)
