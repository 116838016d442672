add_subdirectory(backfill)
add_subdirectory(holds)
add_subdirectory(online_index)
add_subdirectory(repair)

detsim_program(detsim
  SOURCES src/register.cc
  LINK
    detsim::main
    detsim::backfill_scenario
    detsim::holds_scenario
    detsim::online_index_scenario
    detsim::repair_scenario
)
add_subdirectory(bench)
add_subdirectory(real)
