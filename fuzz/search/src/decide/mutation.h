#ifndef DETSIM_DECIDE_MUTATION_H_
#define DETSIM_DECIDE_MUTATION_H_

#include <cstdint>

#include "detsim/internal/decide/corpus.h"
#include "detsim/internal/decide/strategy.h"

namespace detsim::internal {

// A pure function of its arguments. With no parent, the default strategy's run of that seed.
Start Mutate(const Subject& subject, const CorpusEntry* parent, std::uint64_t seed);

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_MUTATION_H_
