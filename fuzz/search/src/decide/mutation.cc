#include "decide/mutation.h"

#include <algorithm>
#include <limits>

#include "decide/outcomes.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

// Follows a kept run, and from some time on adds the decisions of a fresh search to it.
class SplicedDecider final : public Decider {
 public:
  SplicedDecider(const std::vector<KeyedOutcome>& kept, std::uint64_t seed, std::int64_t from,
                 std::int64_t until)
      : kept_(kept), fresh_(MakePortfolio(seed)), from_(from), until_(until) {}

  Outcome Decide(const Decision& decision) override {
    searching_ = decision.now >= from_ && decision.now < until_;
    const Outcome outcome = kept_.Decide(decision);
    return outcome.kind == Kind::kPlain && searching_ ? fresh_->Decide(decision) : outcome;
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    const std::size_t picked = kept_.Pick(ready);
    return picked == 0 && searching_ ? fresh_->Pick(ready) : picked;
  }

 private:
  Replayer kept_;
  const std::unique_ptr<Decider> fresh_;
  const std::int64_t from_;
  const std::int64_t until_;
  bool searching_ = from_ == 0;
};

// Drops an operation, or borrows one from a fresh workload.
void MutateWorkload(const Subject& subject, Rng& rng, Workload& workload) {
  Workload edited = workload;
  std::vector<Operation>& operations = edited.operations;
  const std::vector<Operation> donors = StartingPlan(subject, rng.Next()).workload.operations;
  if (donors.empty() || operations.empty()) return;
  const auto position = operations.begin() + rng.Between(0, std::ssize(operations) - 1);
  // A list grows only towards a length that the generator gives too.
  if (operations.size() > donors.size()) {
    operations.erase(position);
  } else {
    const std::uint32_t id = std::ranges::max(operations, {}, &Operation::id).id + 1;
    operations.insert(position + 1, {id, donors[rng.Below(donors.size())].body});
    if (operations.size() > donors.size()) operations.pop_back();
  }
  if (ValidateWorkload(subject, edited).ok()) workload = std::move(edited);
}

void MutateDeviations(const CorpusEntry& parent, Rng& rng, std::vector<KeyedOutcome>& deviations) {
  if (rng.Chance(OneIn(3))) {
    // Thinning keeps a long line of descent from piling up faults.
    const auto share = static_cast<Probability>(rng.LogUniform(OneIn(16), OneIn(2)));
    std::erase_if(deviations, [&](const KeyedOutcome&) { return rng.Chance(share); });
  }
  if (!deviations.empty() && rng.Chance(OneIn(3))) {
    Outcome& outcome = deviations[rng.Below(deviations.size())].outcome;
    if ((SetOf(outcome.kind) & kSelections) == 0 && outcome.amount >= 16 &&
        outcome.amount < kLongestFault.count()) {
      outcome.amount = rng.LogUniform(outcome.amount / 16, outcome.amount * 16);
    }
  }
  while (!parent.reversals.empty() && rng.Chance(OneIn(2))) {
    deviations.push_back(parent.reversals[rng.Below(parent.reversals.size())]);
  }
}

}  // namespace

Start Mutate(const Subject& subject, const CorpusEntry* parent, std::uint64_t seed) {
  if (parent == nullptr) {
    Plan plan = StartingPlan(subject, seed);
    return {std::move(plan.workload), plan.noise, MakePortfolio(seed)};
  }
  Rng rng(seed, "mutation");
  Start mutant{parent->workload, {.seed = parent->noise_seed, .latency = true, .random = true}};
  if (rng.Chance(OneIn(8))) MutateWorkload(subject, rng, mutant.workload);
  if (rng.Chance(OneIn(8))) mutant.noise.seed = seed;
  std::vector<KeyedOutcome> deviations = parent->deviations;
  MutateDeviations(*parent, rng, deviations);

  // The search takes over where the parent reached something new, or somewhere on the way there,
  // and either goes on or makes one short burst.
  const std::int64_t from =
      rng.Chance(OneIn(2)) ? parent->novel_at : rng.Between(0, parent->novel_at);
  const std::int64_t until = rng.Chance(OneIn(2))
                                 ? std::numeric_limits<std::int64_t>::max()
                                 : from + rng.LogUniform(1'000'000, parent->novel_at + 1'000'000);
  mutant.decider = std::make_unique<SplicedDecider>(deviations, seed, from, until);
  return mutant;
}

}  // namespace detsim::internal
