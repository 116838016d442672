add_subdirectory(repair)

detsim_program(detsim
  SOURCES src/register.cc
  LINK
    detsim::main
    detsim::repair_scenario
)
add_subdirectory(bench)
