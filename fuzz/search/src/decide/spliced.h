#ifndef DETSIM_DECIDE_SPLICED_H_
#define DETSIM_DECIDE_SPLICED_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "detsim/internal/decide/replayer.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {

// Follows a recorded run, and from some time on adds the decisions of a fresh search to it.
class SplicedDecider final : public Decider {
 public:
  SplicedDecider(const std::vector<KeyedOutcome>& kept, std::uint64_t seed, std::int64_t from)
      : kept_(kept), fresh_(MakePortfolio(seed)), from_(from) {}

  Outcome Decide(const Decision& decision) override {
    searching_ = decision.now >= from_;
    const Outcome outcome = kept_.Decide(decision);
    return outcome.kind == Kind::kPlain && searching_ ? fresh_->Decide(decision) : outcome;
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    const std::size_t picked = kept_.Pick(ready);
    return picked == 0 && searching_ ? fresh_->Pick(ready) : picked;
  }

  void Reach(std::uint64_t feature) override {
    if (searching_) fresh_->Reach(feature);
  }

  const Replayer& kept() const { return kept_; }

 private:
  Replayer kept_;
  const std::unique_ptr<Decider> fresh_;
  const std::int64_t from_;
  bool searching_ = from_ == 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_SPLICED_H_
