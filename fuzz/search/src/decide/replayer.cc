#include "detsim/internal/decide/replayer.h"

#include <algorithm>
#include <limits>

#include "detsim/internal/keys.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::internal {
namespace {

struct AmountRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

AmountRange RangeOfAmount(Kind kind) {
  switch (kind) {
    case Kind::kReorder:
    case Kind::kDrop:
    case Kind::kLostChange:
    case Kind::kIoError:
    case Kind::kFailedSync:
      return {0, 0};
    case Kind::kChoice:
    case Kind::kSplit:
      return {1, std::numeric_limits<std::uint32_t>::max()};
    case Kind::kClockOffset:
    case Kind::kClockJump:
      return {-kLongestFault.count(), kLongestFault.count()};
    case Kind::kClockDrift:
      return {-kGreatestDrift, kGreatestDrift};
    default:
      return {0, kLongestFault.count()};
  }
}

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
      CheckRange("amount", outcome.kind, outcome.amount, RangeOfAmount(outcome.kind)));
  DETSIM_RETURN_IF_ERROR(
      CheckRange("detail", outcome.kind, outcome.detail, {0, kLongestFault.count()}));
  if (outcome.kind == Kind::kReorder) {
    DETSIM_ASSIGN_OR_RETURN(const std::uint64_t other, ParseTaskPath(deviation.other_task()));
    outcome.amount = static_cast<std::int64_t>(other);
  }
  return KeyedOutcome{key, outcome};
}

Replayer::Replayer(const std::vector<KeyedOutcome>& deviations) : entries_(deviations.size()) {
  first_of_key_.reserve(deviations.size());
  for (std::size_t i = deviations.size(); i-- > 0;) {
    std::size_t& first = first_of_key_.try_emplace(deviations[i].key, kNone).first->second;
    entries_[i] = {deviations[i].outcome, std::exchange(first, i)};
  }
}

template <class Fits>
const Outcome* Replayer::Take(std::uint64_t key, Fits fits) {
  const auto found = first_of_key_.find(key);
  if (found == first_of_key_.end()) return nullptr;
  for (std::size_t* link = &found->second; *link != kNone; link = &entries_[*link].next_of_key) {
    Entry& entry = entries_[*link];
    if (!fits(entry.outcome)) continue;
    entry.used = true;
    *link = entry.next_of_key;
    return &entry.outcome;
  }
  return nullptr;
}

Outcome Replayer::Decide(const Decision& decision) {
  // A fault that the scenario does not allow is no evidence against it.
  const Outcome* const taken = Take(decision.action.key, [&](const Outcome& outcome) {
    return (decision.allowed & SetOf(outcome.kind)) != 0 &&
           std::abs(outcome.amount) <= decision.limit[outcome.kind];
  });
  return taken != nullptr ? *taken : Outcome{};
}

std::size_t Replayer::Pick(std::span<const Action* const> ready) {
  std::size_t index = 0;
  const Outcome* const taken = Take(ready[0]->key, [&](const Outcome& outcome) {
    if (outcome.kind != Kind::kReorder) return false;
    index = std::ranges::find(ready, static_cast<std::uint64_t>(outcome.amount), &Action::task) -
            ready.begin();
    return index < ready.size();
  });
  return taken != nullptr ? index : 0;
}

std::vector<std::size_t> Replayer::Unused() const {
  std::vector<std::size_t> unused;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (!entries_[i].used) unused.push_back(i);
  }
  return unused;
}

}  // namespace detsim::internal
