# What runs record, and what sweeps and replays find, for the reports to read.
detsim_library(results INSTALL
  PROTOS detsim/internal/explanation.proto detsim/internal/result.proto detsim/internal/trace.proto)
