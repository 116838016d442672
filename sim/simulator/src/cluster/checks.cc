#include "cluster/checks.h"

#include <algorithm>

namespace detsim::internal {

void Checks::AddAlways(Check check) {
  always_.push_back(std::move(check));
  scheduler_.Interrupt();
  if (always_.size() > 1) return;
  scheduler_.hooks().after_step = [this] {
    for (auto it = always_.begin(); it != always_.end() && !scheduler_.failed(); ++it) {
      const absl::Status status = it->holds();
      if (!status.ok())
        scheduler_.Fail(it->invariant, Concat(status.message()), PlaceOf(it->where));
    }
  };
}

std::optional<Duration> Checks::PollEventually(Duration elapsed) {
  std::optional<Duration> nearest;
  for (const Check& check : eventually_) {
    // One open deadline is reason enough to go on, so only earlier ones are worth their cost.
    if (nearest && *nearest <= check.within) continue;
    const absl::Status status = check.holds();
    if (status.ok()) continue;
    if (elapsed >= check.within) {
      scheduler_.Note(Event::TIMEOUT, nullptr, check.invariant, check.where);
      scheduler_.Fail(check.invariant,
                      Concat(status.message(), " (", elapsed, " after the faults ended)"),
                      PlaceOf(check.where));
      return std::nullopt;
    }
    nearest = check.within;
  }
  return nearest;
}

void Checks::Sometimes(const Label& name, bool reached) {
  const auto [index, is_new] = sometimes_index_.try_emplace(name.hash(), sometimes_.size());
  if (is_new) sometimes_.push_back({name});
  if (!reached) return;
  sometimes_[index->second].reached = true;
  NoteState(name.hash());
}

void Checks::ExpectMilestone(std::string_view name) {
  const std::uint64_t hash = HashName(name);
  if (std::ranges::any_of(milestones_, [hash](const auto& it) { return it.first == hash; })) return;
  const Label check = Label::Intern(Concat("milestone '", name, "'"));
  milestones_.emplace_back(hash, check);
  Sometimes(check, false);
}

void Checks::PassMilestone(const Label& name) {
  for (const auto& [hash, check] : milestones_) {
    if (hash == name.hash()) Sometimes(check, true);
  }
}

void Checks::At(Time time, std::function<void()> callback) {
  scheduler_.At(time, [this, kept = callbacks_.insert(callbacks_.end(), std::move(callback))] {
    const std::function<void()> call = std::move(*kept);
    callbacks_.erase(kept);
    call();
  });
}

void Checks::NoteState(std::uint64_t hash) {
  if (decider_ != nullptr) decider_->Reach(hash);
}

void Checks::Clear() {
  log_observers.clear();
  gauge_observers.clear();
  callbacks_.clear();
  always_.clear();
  eventually_.clear();
}

}  // namespace detsim::internal
