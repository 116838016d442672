#include "decide/guided.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "decide/coverage.h"
#include "decide/mutation.h"
#include "detsim/status_macros.h"

namespace detsim::internal {
namespace {

class GuidedSearch final : public Strategy {
 public:
  GuidedSearch(const Subject& subject, std::filesystem::path folder)
      : Strategy(subject), folder_(std::move(folder)) {}

  absl::StatusOr<Trial> Choose(std::uint64_t seed) override {
    if (++runs_ % kRunsPerRefresh == 0 || !refreshed_) DETSIM_RETURN_IF_ERROR(Refresh());
    Rng rng(seed, "guide");
    if (kept_.empty() || rng.Chance(kFreshShare)) return Trial{.seed = seed};
    // The less mutated of two, which favours new entries without starving the rest.
    Kept& first = kept_[rng.Below(kept_.size())];
    Kept& second = kept_[rng.Below(kept_.size())];
    Kept& chosen = second.uses < first.uses ? second : first;
    ++chosen.uses;
    return Trial{seed, chosen.id};
  }

  // Keeps the run if it passed and reached something new.
  absl::StatusOr<Verdict> Search(const Trial& trial) override {
    DETSIM_ASSIGN_OR_RETURN(Start start, Repeat(trial));
    CorpusEntry run{.workload = std::move(start.workload), .noise_seed = start.noise.seed};
    CoverageDecider coverage(*start.decider, features_, trial.seed, run);
    Verdict verdict = Execute(subject(), run.workload, start.noise, coverage);
    if (verdict.failure || run.features.empty() || kept_.size() >= kMaxEntries ||
        run.deviations.size() > kMaxDeviations) {
      return verdict;
    }
    DETSIM_ASSIGN_OR_RETURN(const std::uint64_t id, StoreEntry(folder_, run));
    Keep(id, std::move(run));
    return verdict;
  }

  absl::StatusOr<Start> Repeat(const Trial& trial) const override {
    if (trial.corpus_entry == 0) return Mutate(subject(), nullptr, trial.seed);
    if (const auto kept = index_.find(trial.corpus_entry); kept != index_.end()) {
      return Mutate(subject(), &kept_[kept->second].entry, trial.seed);
    }
    DETSIM_ASSIGN_OR_RETURN(const CorpusEntry parent,
                            LoadEntry(subject(), folder_, trial.corpus_entry));
    return Mutate(subject(), &parent, trial.seed);
  }

 private:
  static constexpr Probability kFreshShare = OneIn(3);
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
