// The entries of a guided campaign, and their files.

#ifndef DETSIM_INTERNAL_DECIDE_CORPUS_H_
#define DETSIM_INTERNAL_DECIDE_CORPUS_H_

#include <cstdint>
#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/decide/replayer.h"

namespace detsim::internal {

// See corpus.proto.
struct CorpusEntry {
  Workload workload;
  std::uint64_t noise_seed = 0;
  std::vector<KeyedOutcome> deviations;
  std::vector<std::uint64_t> features;
  std::int64_t novel_at = 0;
};

// Writes atomically, and gives the entry's id, which is never 0.
absl::StatusOr<std::uint64_t> StoreEntry(const std::filesystem::path& folder,
                                         const CorpusEntry& entry);

absl::StatusOr<CorpusEntry> LoadEntry(const Subject& subject, const std::filesystem::path& folder,
                                      std::uint64_t id);

// In ascending order.
std::vector<std::uint64_t> ListEntries(const std::filesystem::path& folder);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_CORPUS_H_
