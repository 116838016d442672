# Scenarios, strategies and running one seed in the calling process.
file(GLOB strategies CONFIGURE_DEPENDS src/decide/strategies/*.cc)
detsim_library(search INSTALL
  SOURCES
    ${strategies}
    src/decide/branch.cc
    src/decide/corpus.cc
    src/decide/execute.cc
    src/decide/families.cc
    src/decide/fault_mix.cc
    src/decide/gathering.cc
    src/decide/guided.cc
    src/decide/history.cc
    src/decide/nearby.cc
    src/decide/orders.cc
    src/decide/outcomes.cc
    src/decide/overtaking.cc
    src/decide/rapidcheck_failure.cc
    src/decide/replayer.cc
    src/decide/series.cc
    src/decide/strategy.cc
    src/decide/transplant.cc
    src/explain/actions.cc
    src/explain/alignment.cc
    src/explain/candidates.cc
    src/explain/chances.cc
    src/explain/compare.cc
    src/explain/explain.cc
    src/explain/phrases.cc
    src/explain/relevance.cc
    src/explain/wording.cc
    src/linearizability/check.cc
    src/linearizability/order_search.cc
    src/scenario/registry.cc
    src/scenario/unpack.cc
    src/shrink/lives.cc
    src/shrink/message_edits.cc
    src/shrink/session.cc
    src/shrink/shrinker.cc
    src/shrink/simplicity.cc
  PROTOS detsim/internal/corpus.proto
  PUBLIC detsim::sim rapidcheck absl::flat_hash_map absl::flat_hash_set)

detsim_test(search_test
  SOURCES tests/explain_test.cc tests/io_properties_test.cc
          tests/linearizability_test.cc tests/shrinker_test.cc
          tests/simulator_properties_test.cc tests/strategies_test.cc
  LINK detsim::search)
