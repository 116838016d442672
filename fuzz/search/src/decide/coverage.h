#ifndef DETSIM_DECIDE_COVERAGE_H_
#define DETSIM_DECIDE_COVERAGE_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "detsim/internal/decide/corpus.h"
#include "detsim/internal/decide/rng.h"

namespace detsim::internal {

using FeatureSet = absl::flat_hash_set<std::uint64_t>;

// Passes another Decider's decisions through, and notes in `entry` the deviations, the features
// that are not yet `known`, and a sample of reversals.
//
// As in RFF (Wolff et al., ASPLOS 2024), orders count by kind: "this site follows that one on the
// same object", whatever the tasks and the object.
class CoverageDecider final : public Decider {
 public:
  CoverageDecider(Decider& base, const FeatureSet& known, std::uint64_t seed, CorpusEntry& entry)
      : base_(base), known_(known), rng_(seed, "coverage"), entry_(entry) {}

  Outcome Decide(const Decision& decision) override;
  std::size_t Pick(std::span<const Action* const> ready) override;
  void Reach(std::uint64_t feature) override;

 private:
  struct Access {
    Action action;
    std::int64_t time = 0;
    KindSet allowed = 0;
  };

  void NoteAccess(const Access& access);

  Decider& base_;
  const FeatureSet& known_;
  Rng rng_;
  CorpusEntry& entry_;
  std::int64_t now_ = 0;
  std::uint64_t reversals_seen_ = 0;
  std::array<Access, 128> last_access_{};  // By a hash of the object.
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_COVERAGE_H_
