
detsim_program(detsim
  SOURCES src/register.cc
  LINK
    detsim::main
)
add_subdirectory(bench)
