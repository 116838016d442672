add_subdirectory(backfill)
add_subdirectory(repair)

detsim_program(detsim
  SOURCES src/register.cc
  LINK
    detsim::main
    detsim::backfill_scenario
    detsim::repair_scenario
)
add_subdirectory(bench)
