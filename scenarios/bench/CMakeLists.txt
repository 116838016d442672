detsim_program(detsim-bench SOURCES workloads.cc LINK detsim::search)
