# Scenarios, strategies and running one seed in the calling process.
detsim_library(search
  SOURCES src/scenario/registry.cc
  PUBLIC detsim::sim rapidcheck)
