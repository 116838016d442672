// OLD: the whole file. Use strategy.h.

#ifndef DETSIM_INTERNAL_DECIDE_GUIDED_H_
#define DETSIM_INTERNAL_DECIDE_GUIDED_H_

#include "detsim/internal/decide/strategy.h"
#include "detsim/status_macros.h"

namespace detsim::internal {

inline constexpr std::string_view kGuidedStrategy = "guided";

struct Guide {
  static absl::StatusOr<std::unique_ptr<Guide>> Open(const Subject& subject,
                                                     const std::filesystem::path& folder) {
    DETSIM_RETURN_IF_ERROR(OpenStrategy(kGuidedStrategy, subject, folder)->Choose(0).status());
    return std::make_unique<Guide>(Guide{OpenStrategy(kGuidedStrategy, subject, folder)});
  }
  std::uint64_t ChooseEntry(std::uint64_t seed) const {
    return strategy->Choose(seed).value().corpus_entry;
  }
  absl::StatusOr<Verdict> Run(std::uint64_t seed, std::uint64_t entry) const {
    return strategy->Search({seed, entry});
  }

  std::unique_ptr<Strategy> strategy;
};

inline absl::StatusOr<Plan> GuidedStartingPlan(const Subject& subject,
                                               const std::filesystem::path& folder,
                                               std::uint64_t seed, std::uint64_t entry) {
  DETSIM_ASSIGN_OR_RETURN(Start start,
                          OpenStrategy(kGuidedStrategy, subject, folder)->Repeat({seed, entry}));
  return Plan{.workload = std::move(start.workload), .noise = start.noise};
}

inline absl::StatusOr<Verdict> ExecuteGuided(const Subject& subject,
                                             const std::filesystem::path& folder,
                                             std::uint64_t seed, std::uint64_t entry,
                                             const Watch& watch = {}) {
  DETSIM_ASSIGN_OR_RETURN(const Start start,
                          OpenStrategy(kGuidedStrategy, subject, folder)->Repeat({seed, entry}));
  return Execute(subject, start.workload, start.noise, *start.decider, watch);
}

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_GUIDED_H_
