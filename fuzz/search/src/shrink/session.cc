#include "shrink/session.h"

#include <algorithm>
#include <deque>

#include "shrink/simplicity.h"

namespace detsim::internal {

ShrinkSession::ShrinkSession(const Subject& subject, Plan plan, Failure failure,
                             const ShrinkOptions& options)
    : subject_(subject),
      options_(options),
      result_{.plan = std::move(plan), .failure = std::move(failure)} {}

std::optional<Shrunk> ShrinkSession::Run(const Plan& candidate, std::uint64_t nearby) {
  if (over_ || !ValidateWorkload(subject_, candidate.workload).ok() ||
      !tried_.insert(Mix(FingerprintOf(candidate), nearby)).second) {
    return std::nullopt;
  }
  over_ = result_.runs == options_.max_runs || (options_.interrupted && options_.interrupted());
  if (over_) return std::nullopt;
  ++result_.runs;
  Attempt attempt = options_.run(candidate, nearby);
  if (!attempt.failure || attempt.failure->invariant != result_.failure.invariant ||
      attempt.failure->place != result_.failure.place) {
    return std::nullopt;
  }
  // Taking the recording in place of the candidate drops the deviations that went unused.
  return Shrunk{.plan = {.workload = candidate.workload,
                         .noise = NearbyNoise(candidate.noise, nearby),
                         .deviations = std::move(attempt.deviations)},
                .failure = *std::move(attempt.failure)};
}

bool ShrinkSession::AdoptIfSimpler(Shrunk found) {
  if (ComplexityOf(found.plan) >= ComplexityOf(best())) return false;
  result_.plan = std::move(found.plan);
  result_.failure = std::move(found.failure);
  ++version_;
  if (options_.on_progress) options_.on_progress(best(), result_.failure, result_.runs);
  return true;
}

bool ShrinkSession::Try(const Plan& candidate) {
  std::optional<Shrunk> found = Run(candidate, 0);
  return found && AdoptIfSimpler(*std::move(found));
}

std::optional<std::size_t> ShrinkSession::TryInOrder(std::size_t count,
                                                     absl::FunctionRef<Plan(std::size_t)> candidate,
                                                     int schedules) {
  const std::size_t ahead = options_.lookahead / static_cast<std::size_t>(schedules + 1);
  std::deque<Plan> coming;
  for (std::size_t i = 0; i < count && !over_; ++i, coming.pop_front()) {
    while (coming.size() <= ahead && i + coming.size() < count) {
      coming.push_back(candidate(i + coming.size()));
      RunAhead(coming.back(), schedules);
    }
    if (Try(coming.front()) || TryNearby(coming.front(), schedules)) return i;
  }
  return std::nullopt;
}

bool ShrinkSession::TryInOrder(const std::vector<Plan>& candidates) {
  return TryInOrder(candidates.size(), [&](std::size_t i) { return candidates[i]; }).has_value();
}

void ShrinkSession::RunAhead(const Plan& candidate, int schedules) const {
  if (options_.lookahead == 0 || !ValidateWorkload(subject_, candidate.workload).ok()) return;
  const std::uint64_t fingerprint = FingerprintOf(candidate);
  for (int nearby = 0; nearby <= schedules; ++nearby) {
    if (!tried_.contains(Mix(fingerprint, nearby))) options_.run_ahead(candidate, nearby);
  }
}

bool ShrinkSession::TryNearby(const Plan& candidate, int schedules) {
  for (int nearby = 1; nearby <= schedules; ++nearby) {
    std::optional<Shrunk> found = Run(candidate, nearby);
    if (!found) continue;
    // A fresh schedule comes with deviations of its own, most of which are beside the point.
    const auto is_new = [&](const proto::Deviation& deviation) {
      return std::ranges::none_of(candidate.deviations, [&](const proto::Deviation& old) {
        return old.task() == deviation.task() && old.site() == deviation.site() &&
               old.occurrence() == deviation.occurrence();
      });
    };
    Plan bare = found->plan;
    std::erase_if(bare.deviations, is_new);
    if (AdoptIfSimpler(*std::move(found)) || Try(bare)) return true;
  }
  return false;
}

Shrunk ShrinkSession::Finish() && {
  result_.minimal = !over_;
  return std::move(result_);
}

}  // namespace detsim::internal
