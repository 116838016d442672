#include "decide/guided.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "decide/spliced.h"
#include "detsim/internal/decide/corpus.h"
#include "detsim/status_macros.h"

namespace detsim::internal {
namespace {

using FeatureSet = absl::flat_hash_set<std::uint64_t>;

// Passes another Decider's decisions through. Notes in `entry` the features that are not yet
// `known`, and the deviations up to the last of them.
class NoveltyWatch final : public Decider {
 public:
  NoveltyWatch(Decider& base, const FeatureSet& known, CorpusEntry& entry)
      : base_(base), known_(known), entry_(entry) {}

  Outcome Decide(const Decision& decision) override {
    now_ = decision.now;
    const Outcome outcome = base_.Decide(decision);
    if (outcome.kind != Kind::kPlain) {
      since_novelty_.push_back(
          {decision.action.key, {outcome.kind, outcome.amount, outcome.detail}});
    }
    return outcome;
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    const std::size_t picked = base_.Pick(ready);
    const Outcome reordering{Kind::kReorder, static_cast<std::int64_t>(ready[picked]->task)};
    if (picked != 0) since_novelty_.push_back({ready[0]->key, reordering});
    return picked;
  }

  void OnShortened(std::uint64_t key, std::int64_t amount) override {
    for (std::vector<KeyedOutcome>* list : {&entry_.deviations, &since_novelty_}) {
      for (KeyedOutcome& each : *list) {
        if (each.key == key && each.outcome.kind != Kind::kReorder) each.outcome.amount = amount;
      }
    }
  }

  void Reach(std::uint64_t feature) override {
    constexpr std::size_t kMaxPerRun = 256;
    base_.Reach(feature);
    if (known_.contains(feature) || entry_.features.size() == kMaxPerRun ||
        std::ranges::count(entry_.features, feature) > 0) {
      return;
    }
    entry_.features.push_back(feature);
    entry_.novel_at = now_;
    entry_.deviations.insert(entry_.deviations.end(), since_novelty_.begin(), since_novelty_.end());
    since_novelty_.clear();
  }

 private:
  Decider& base_;
  const FeatureSet& known_;
  CorpusEntry& entry_;
  std::int64_t now_ = 0;
  std::vector<KeyedOutcome> since_novelty_;
};

Start BranchFrom(const CorpusEntry& parent, std::uint64_t seed) {
  return {parent.workload,
          {.seed = parent.noise_seed, .latency = true, .random = true},
          std::make_unique<SplicedDecider>(parent.deviations, seed, parent.novel_at)};
}

class GuidedSearch final : public Strategy {
 public:
  GuidedSearch(const Subject& subject, std::filesystem::path folder)
      : Strategy(subject), folder_(std::move(folder)) {}

  absl::StatusOr<Trial> Choose(std::uint64_t seed) override {
    if (++runs_ % kRunsPerRefresh == 0 || !refreshed_) DETSIM_RETURN_IF_ERROR(Refresh());
    Rng rng(seed, "guide");
    if (kept_.empty() || rng.Chance(kFreshShare)) return Trial{.seed = seed};
    // The less used of two, which favours new entries without starving the rest.
    Kept& first = kept_[rng.Below(kept_.size())];
    Kept& second = kept_[rng.Below(kept_.size())];
    Kept& chosen = second.uses < first.uses ? second : first;
    return Trial{seed, ++chosen.uses <= kMaxUses ? chosen.id : 0};
  }

  // Keeps the run if it passed and reached something new.
  absl::StatusOr<Verdict> Search(const Trial& trial) override {
    DETSIM_ASSIGN_OR_RETURN(Start start, Repeat(trial));
    CorpusEntry run{.workload = std::move(start.workload), .noise_seed = start.noise.seed};
    NoveltyWatch watch(*start.decider, features_, run);
    Verdict verdict = Execute(subject(), run.workload, start.noise, watch);
    if (verdict.failure || run.features.empty() || kept_.size() >= kMaxEntries ||
        run.deviations.size() > kMaxDeviations) {
      return verdict;
    }
    DETSIM_ASSIGN_OR_RETURN(const std::uint64_t id, StoreEntry(folder_, run));
    Keep(id, std::move(run));
    return verdict;
  }

  absl::StatusOr<Start> Repeat(const Trial& trial) const override {
    if (trial.corpus_entry == 0) {
      Plan plan = StartingPlan(subject(), trial.seed);
      return Start{std::move(plan.workload), plan.noise, MakePortfolio(trial.seed)};
    }
    if (const auto kept = index_.find(trial.corpus_entry); kept != index_.end()) {
      return BranchFrom(kept_[kept->second].entry, trial.seed);
    }
    DETSIM_ASSIGN_OR_RETURN(const CorpusEntry parent,
                            LoadEntry(subject(), folder_, trial.corpus_entry));
    return BranchFrom(parent, trial.seed);
  }

 private:
  static constexpr Probability kFreshShare = OneIn(2);
  // Once nothing new turns up, the campaign becomes the default search.
  static constexpr std::uint64_t kMaxUses = 1024;
  static constexpr std::uint64_t kRunsPerRefresh = 4096;
  // These bound the corpus on disk and in each worker's memory.
  static constexpr std::size_t kMaxEntries = 4096;
  static constexpr std::size_t kMaxDeviations = 1024;

  struct Kept {
    std::uint64_t id;
    CorpusEntry entry;
    std::uint64_t uses = 0;
  };

  void Keep(std::uint64_t id, CorpusEntry entry) {
    features_.insert(entry.features.begin(), entry.features.end());
    index_[id] = kept_.size();
    kept_.push_back({id, std::move(entry)});
  }

  // Takes in what other processes have added.
  absl::Status Refresh() {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) {
      return absl::UnavailableError(
          Concat("cannot create the corpus ", folder_.string(), ": ", error.message()));
    }
    for (const std::uint64_t id : ListEntries(folder_)) {
      if (index_.contains(id) || !read_.insert(id).second) continue;
      absl::StatusOr<CorpusEntry> entry = LoadEntry(subject(), folder_, id);
      if (entry.ok()) Keep(id, *std::move(entry));
    }
    refreshed_ = true;
    return absl::OkStatus();
  }

  const std::filesystem::path folder_;
  std::vector<Kept> kept_;
  absl::flat_hash_map<std::uint64_t, std::size_t> index_;
  absl::flat_hash_set<std::uint64_t> read_;  // Usable or not.
  FeatureSet features_;
  std::uint64_t runs_ = 0;
  bool refreshed_ = false;
};

}  // namespace

std::unique_ptr<Strategy> OpenGuided(const Subject& subject, std::filesystem::path folder) {
  return std::make_unique<GuidedSearch>(subject, std::move(folder));
}

}  // namespace detsim::internal
