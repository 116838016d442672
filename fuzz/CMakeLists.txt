# Scenarios, strategies and running one seed in the calling process.
detsim_library(search
  SOURCES
    src/scenario/registry.cc
    src/search/execute.cc
    src/search/nearby.cc
    src/search/rapidcheck_failure.cc
    src/search/replayer.cc
    src/strategy/conflict.cc
    src/strategy/fault_mix.cc
    src/strategy/outcomes.cc
    src/strategy/pct.cc
    src/strategy/portfolio.cc
    src/strategy/pos.cc
    src/strategy/random.cc
    src/strategy/strategies.cc
  PUBLIC detsim::sim rapidcheck absl::flat_hash_map)
set_target_properties(detsim_search PROPERTIES UNITY_BUILD ON)
