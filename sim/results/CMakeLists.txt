# What sweeps and replays find, for the runner to fill in and the reports to read.
detsim_library(results INSTALL
  PROTOS detsim/internal/result.proto
  PUBLIC detsim::sim)
