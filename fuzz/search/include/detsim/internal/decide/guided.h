// The `guided` strategy, for long campaigns. It keeps the runs that reach something new (a noted
// state, a sometimes-check, or an order of two conflicting operations) in a corpus on disk, and
// makes most new runs by mutating a kept one.
//
// A guided run is a function of its seed and of the corpus entry that it mutates. Entries never
// change, so that pair is enough to run it again, recording, in another process.

#ifndef DETSIM_INTERNAL_DECIDE_GUIDED_H_
#define DETSIM_INTERNAL_DECIDE_GUIDED_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"

namespace detsim::internal {

inline constexpr std::string_view kGuidedStrategy = "guided";

// One worker's view of a corpus. Any number of processes may share the folder.
class Guide {
 public:
  // Creates the folder if need be; use one for each subject. Entries that are damaged, or whose
  // workload the scenario no longer accepts, are passed over.
  static absl::StatusOr<std::unique_ptr<Guide>> Open(const Subject& subject,
                                                     std::filesystem::path folder);
  virtual ~Guide() = default;

  // The entry for `seed` to mutate, or 0 for a fresh run. Publish it beside the seed before Run.
  // From time to time it takes in what other processes have added.
  virtual std::uint64_t ChooseEntry(std::uint64_t seed) = 0;

  // Runs it, and keeps it if it passed and reached something new. Fails if it cannot be stored.
  virtual absl::StatusOr<Verdict> Run(std::uint64_t seed, std::uint64_t entry) = 0;

  virtual std::size_t entries() const = 0;
  virtual std::size_t features() const = 0;
};

// StartingPlan and ExecuteSeed for a guided run. Both read only that one entry.
absl::StatusOr<Plan> GuidedStartingPlan(const Subject& subject, const std::filesystem::path& folder,
                                        std::uint64_t seed, std::uint64_t entry);
absl::StatusOr<Verdict> ExecuteGuided(const Subject& subject, const std::filesystem::path& folder,
                                      std::uint64_t seed, std::uint64_t entry,
                                      const Watch& watch = {});

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_GUIDED_H_
