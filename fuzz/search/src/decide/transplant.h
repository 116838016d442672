#ifndef DETSIM_DECIDE_TRANSPLANT_H_
#define DETSIM_DECIDE_TRANSPLANT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "detsim/internal/decide/replayer.h"
#include "detsim/internal/decide/rng.h"

namespace detsim::internal {

// Makes recorded deviations in a run whose timing has changed, so that their keys may name other
// moments or none. Each may move to another visit of its site: one that follows the last deviation
// by about as much as it did then. In some runs that may also be on another node.
class Transplant final : public Decider {
 public:
  // It looks at each deviation for each decision.
  static constexpr std::size_t kMaxDeviations = 256;

  // The deviations must be valid.
  Transplant(const std::vector<proto::Deviation>& deviations, std::uint64_t seed);

  Outcome Decide(const Decision& decision) override;
  std::size_t Pick(std::span<const Action* const> ready) override {
    return reorderings_.Pick(ready);
  }

  // As Replayer::Unused.
  std::vector<std::size_t> Unused() const;

 private:
  struct Wanted {
    KeyedOutcome recorded;
    std::uint64_t site;
    std::uint64_t origin;  // The node where its task's path begins.
    std::int64_t time;
    std::int64_t due;  // When it may strike at the earliest, on the recording's clock.
    bool moves;        // Or else it waits for its key, until that is overdue.
    bool struck = false;
  };

  bool Fits(const Wanted& wanted, const Decision& decision);

  Rng rng_;
  const bool on_any_node_ = rng_.Chance(OneIn(4));
  const Probability skipped_ = rng_.Chance(OneIn(2)) ? OneIn(3) : 0;  // Of the visits that fit.
  std::vector<Wanted> wanted_;
  Replayer reorderings_;
  std::int64_t lag_ = 0;  // How much later than recorded the last deviation struck.
  bool loses_changes_ = false;
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_TRANSPLANT_H_
