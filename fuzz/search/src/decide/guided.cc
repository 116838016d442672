#include "detsim/internal/decide/guided.h"

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "decide/coverage.h"
#include "decide/mutation.h"
#include "detsim/status_macros.h"

namespace detsim::internal {
namespace {

class FolderGuide final : public Guide {
 public:
  FolderGuide(Subject subject, std::filesystem::path folder)
      : subject_(std::move(subject)), folder_(std::move(folder)) {
    Refresh();
  }

  std::uint64_t ChooseEntry(std::uint64_t seed) override {
    if (++runs_ % kRunsPerRefresh == 0) Refresh();
    Rng rng(seed, "guide");
    if (kept_.empty() || rng.Chance(OneIn(3))) return 0;
    // The less mutated of two, which favours new entries without starving the rest.
    Kept& first = kept_[rng.Below(kept_.size())];
    Kept& second = kept_[rng.Below(kept_.size())];
    Kept& chosen = second.uses < first.uses ? second : first;
    ++chosen.uses;
    return chosen.id;
  }

  absl::StatusOr<Verdict> Run(std::uint64_t seed, std::uint64_t entry) override {
    Mutant mutant = Mutate(subject_, entry == 0 ? nullptr : &kept_[index_.at(entry)].entry, seed);
    CorpusEntry run{.workload = std::move(mutant.workload), .noise_seed = mutant.noise.seed};
    CoverageDecider coverage(*mutant.decider, features_, seed, run);
    Verdict verdict = Execute(subject_, run.workload, mutant.noise, coverage);
    if (verdict.failure || run.features.empty() || kept_.size() >= kMostEntries ||
        run.deviations.size() > kMostDeviations) {
      return verdict;
    }
    DETSIM_ASSIGN_OR_RETURN(const std::uint64_t id, StoreEntry(folder_, run));
    Keep(id, std::move(run));
    return verdict;
  }

  std::size_t entries() const override { return kept_.size(); }
  std::size_t features() const override { return features_.size(); }

 private:
  static constexpr std::uint64_t kRunsPerRefresh = 4096;
  // These bound the corpus on disk and in each worker's memory.
  static constexpr std::size_t kMostEntries = 4096;
  static constexpr std::size_t kMostDeviations = 1024;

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

  void Refresh() {
    for (const std::uint64_t id : ListEntries(folder_)) {
      if (index_.contains(id) || unusable_.contains(id)) continue;
      if (absl::StatusOr<CorpusEntry> entry = LoadEntry(subject_, folder_, id); entry.ok()) {
        Keep(id, *std::move(entry));
      } else {
        unusable_.insert(id);
      }
    }
  }

  const Subject subject_;
  const std::filesystem::path folder_;
  std::vector<Kept> kept_;
  absl::flat_hash_map<std::uint64_t, std::size_t> index_;
  absl::flat_hash_set<std::uint64_t> unusable_;
  FeatureSet features_;
  std::uint64_t runs_ = 0;
};

absl::StatusOr<Mutant> MutantFromFolder(const Subject& subject, const std::filesystem::path& folder,
                                        std::uint64_t seed, std::uint64_t entry) {
  if (entry == 0) return Mutate(subject, nullptr, seed);
  DETSIM_ASSIGN_OR_RETURN(const CorpusEntry parent, LoadEntry(subject, folder, entry));
  return Mutate(subject, &parent, seed);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Guide>> Guide::Open(const Subject& subject,
                                                   std::filesystem::path folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return absl::UnavailableError(
        Concat("cannot create the corpus ", folder.string(), ": ", error.message()));
  }
  return std::make_unique<FolderGuide>(subject, std::move(folder));
}

absl::StatusOr<Plan> GuidedStartingPlan(const Subject& subject, const std::filesystem::path& folder,
                                        std::uint64_t seed, std::uint64_t entry) {
  DETSIM_ASSIGN_OR_RETURN(Mutant mutant, MutantFromFolder(subject, folder, seed, entry));
  return Plan{.workload = std::move(mutant.workload), .noise = mutant.noise};
}

absl::StatusOr<Verdict> ExecuteGuided(const Subject& subject, const std::filesystem::path& folder,
                                      std::uint64_t seed, std::uint64_t entry, const Watch& watch) {
  DETSIM_ASSIGN_OR_RETURN(const Mutant mutant, MutantFromFolder(subject, folder, seed, entry));
  return Execute(subject, mutant.workload, mutant.noise, *mutant.decider, watch);
}

}  // namespace detsim::internal
