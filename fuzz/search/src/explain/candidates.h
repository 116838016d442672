// Finds all the differences between two runs, and then the few that are worth reading.

#ifndef DETSIM_EXPLAIN_CANDIDATES_H_
#define DETSIM_EXPLAIN_CANDIDATES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "detsim/internal/explain/compare.h"
#include "explain/alignment.h"
#include "explain/relevance.h"

namespace detsim::explain {

struct Comparison {
  const Timeline& here;
  const Timeline& twin;
  const Alignment& alignment;
  const Relevance& relevance;
  const internal::CompareOptions& options;
  bool has_twin;
};

struct Candidate {
  proto::Difference::Kind kind;
  std::size_t here = kNoAction;  // Indexes of actions.
  std::size_t twin = kNoAction;
  Swap swap = {};  // For OTHER_ORDER. `here` is its first.
  int score = 0;
  std::uint64_t count = 1;
  std::uint64_t sort = 0;    // Differences of one sort tell much the same.
  std::uint64_t change = 0;  // For OTHER_VALUES: a hash of the words that differ.
};

// With repeats folded.
std::vector<Candidate> FindCandidates(const Comparison& runs);

// At most kMaxDifferences, the best first. Each counts those of its sort that were not picked.
std::vector<Candidate> PickCandidates(const Comparison& runs, std::vector<Candidate> candidates);

// Whether it is a step on a lock, in a run that its messages tell better.
bool IsPlumbing(const Comparison& runs, const Action& action);

const Action& ActionOf(const Comparison& runs, const Candidate& candidate);

}  // namespace detsim::explain

#endif  // DETSIM_EXPLAIN_CANDIDATES_H_
