#ifndef DETSIM_DECIDE_MUTATION_H_
#define DETSIM_DECIDE_MUTATION_H_

#include <cstdint>
#include <memory>

#include "detsim/internal/decide/corpus.h"

namespace detsim::internal {

// A guided run, ready to execute.
struct Mutant {
  Workload workload;
  Noise noise;
  std::unique_ptr<Decider> decider;
};

// A pure function of its arguments. With no parent, the default strategy's run of that seed.
Mutant Mutate(const Subject& subject, const CorpusEntry* parent, std::uint64_t seed);

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_MUTATION_H_
