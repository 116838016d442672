#include "detsim/internal/decide/replayer.h"

#include <algorithm>
#include <cstdlib>

#include "detsim/internal/keys.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::internal {
namespace {

absl::Status CheckRange(const char* field, Kind kind, std::int64_t value, AmountRange range) {
  if (value >= range.least && value <= range.most) return absl::OkStatus();
  return absl::InvalidArgumentError(Concat("the ", field, " of a ", KindName(kind),
                                           " must be from ", range.least, " to ", range.most,
                                           ", not ", value));
}

}  // namespace

absl::StatusOr<KeyedOutcome> KeyedOutcomeOf(const proto::Deviation& deviation) {
  if (deviation.kind() <= 0 || static_cast<std::size_t>(deviation.kind()) >= kKindCount) {
    return absl::InvalidArgumentError("the kind is missing or unknown");
  }
  Outcome outcome{static_cast<Kind>(deviation.kind()), deviation.amount(), deviation.detail()};
  DETSIM_ASSIGN_OR_RETURN(const std::uint64_t key, ParseKey(deviation));
  DETSIM_RETURN_IF_ERROR(
      CheckRange("amount", outcome.kind, outcome.amount, RangeOf(TraitsOf(outcome.kind).unit)));
  DETSIM_RETURN_IF_ERROR(
      CheckRange("detail", outcome.kind, outcome.detail, RangeOf(Unit::kDuration)));
  if (outcome.kind == Kind::kReorder) {
    DETSIM_ASSIGN_OR_RETURN(const std::uint64_t other, ParseTaskPath(deviation.other_task()));
    outcome.amount = static_cast<std::int64_t>(other);
  }
  return KeyedOutcome{key, outcome};
}

std::vector<KeyedOutcome> KeyedOutcomesOf(const std::vector<proto::Deviation>& deviations) {
  std::vector<KeyedOutcome> outcomes;
  outcomes.reserve(deviations.size());
  for (const proto::Deviation& deviation : deviations) {
    outcomes.push_back(KeyedOutcomeOf(deviation).value());
  }
  return outcomes;
}

Replayer::Replayer(const std::vector<KeyedOutcome>& deviations) : unused_(deviations.size()) {
  for (std::size_t i = 0; i < deviations.size(); ++i) {
    unused_[deviations[i].key].push_back({i, deviations[i].outcome});
  }
}

template <class Fits>
Outcome Replayer::Take(std::uint64_t key, Fits fits) {
  const auto found = unused_.find(key);
  if (found == unused_.end()) return {};
  const auto entry = std::ranges::find_if(found->second, fits, &Entry::outcome);
  if (entry == found->second.end()) return {};
  const Outcome outcome = entry->outcome;
  found->second.erase(entry);
  return outcome;
}

Outcome Replayer::Decide(const Decision& decision) {
  // A fault that the scenario does not allow is no evidence against it.
  return Take(decision.action.key, [&](const Outcome& outcome) {
    return (decision.allowed & SetOf(outcome.kind)) != 0 &&
           std::abs(outcome.amount) <= decision.limit[outcome.kind];
  });
}

std::size_t Replayer::Pick(std::span<const Action* const> ready) {
  std::size_t index = 0;
  const Outcome taken = Take(ready[0]->key, [&](const Outcome& outcome) {
    index = std::ranges::find(ready, static_cast<std::uint64_t>(outcome.amount), &Action::task) -
            ready.begin();
    return outcome.kind == Kind::kReorder && index < ready.size();
  });
  return taken.kind == Kind::kReorder ? index : 0;
}

std::vector<std::size_t> Replayer::Unused() const {
  std::vector<std::size_t> unused;
  for (const auto& [key, entries] : unused_) {
    for (const Entry& entry : entries) unused.push_back(entry.index);
  }
  std::ranges::sort(unused);
  return unused;
}

}  // namespace detsim::internal
