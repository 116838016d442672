#include "detsim/internal/decide/branch.h"

#include <memory>
#include <vector>

#include "detsim/internal/decide/replayer.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

class BranchDecider final : public Decider {
 public:
  BranchDecider(Decider& trunk, const Branch& branch)
      : trunk_(trunk), fresh_(FindSeededStrategy({}).make(branch.seed)), step_(branch.step) {}

  Outcome Decide(const Decision& decision) override {
    return (step_ > 0 && CurrentStep() <= step_ ? trunk_ : *fresh_).Decide(decision);
  }
  // It picks the task for the step after the current one.
  std::size_t Pick(std::span<const Action* const> ready) override {
    return (CurrentStep() < step_ ? trunk_ : *fresh_).Pick(ready);
  }
  void Reach(std::uint64_t feature) override {
    if (CurrentStep() > step_) fresh_->Reach(feature);
  }
  void OnShortened(std::uint64_t key, std::int64_t amount) override {
    fresh_->OnShortened(key, amount);
  }

 private:
  Decider& trunk_;
  const std::unique_ptr<Decider> fresh_;
  const std::uint64_t step_;
};

}  // namespace

Verdict ExecuteBranch(const Subject& subject, const Plan& plan, const Branch& branch,
                      const Watch& watch) {
  std::vector<KeyedOutcome> deviations;
  deviations.reserve(plan.deviations.size());
  for (const proto::Deviation& deviation : plan.deviations) {
    deviations.push_back(KeyedOutcomeOf(deviation).value());
  }
  Replayer replayer(deviations);
  BranchDecider decider(replayer, branch);
  return Execute(subject, plan.workload, plan.noise, decider, watch);
}

}  // namespace detsim::internal
