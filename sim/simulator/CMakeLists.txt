detsim_library(sim
  PROTOS detsim/internal/trace.proto
  PUBLIC detsim::env
  PRIVATE Boost::context absl::flat_hash_map)
