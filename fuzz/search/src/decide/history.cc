#include "decide/history.h"

#include "decide/priority.h"

namespace detsim::internal {

RunHistory::RunHistory(std::uint64_t seed) {
  Rng rng(seed, "history");
  salt_ = rng.Next();
  has_context_ = rng.Chance(OneIn(2));
}

const RunHistory::Visits& RunHistory::Visit(std::uint64_t site) {
  Visits& visits = visits_[site % visits_.size()];
  if (visits.count++ == 0) {
    ++sites_;
    visits.gap = kLongestFault.count();
  } else if (visits.last != now_) {
    visits.gap = now_ - visits.last;
  }
  visits.last = now_;
  return visits;
}

void RunHistory::Note(const Decision& decision) {
  now_ = decision.now;
  aftermath_ = AftermathOf(decision.run);
  ++decisions_;
  site_ = Scramble(salt_ ^ KindOf(decision.action));
  if (has_context_) {
    auto& last = last_sites_[Scramble(salt_ ^ decision.node) % last_sites_.size()];
    if (last[0] != site_) last = {site_, last[0], last[1]};
    site_ = Scramble(Mix(Mix(site_, last[1]), last[2]));
  }
  Visit(site_);
}

void RunHistory::NoteFault(const Decision& decision, const Outcome& fault) {
  constexpr KindSet kOfOneAction =
      SetOf(Kind::kPlain, Kind::kJitter, Kind::kDrop, Kind::kDuplicate, Kind::kDelay, Kind::kStall);
  if ((SetOf(fault.kind) & kOfOneAction) != 0) return;
  victim_ = decision.node;
  const bool lasts = TraitsOf(fault.kind).unit == Unit::kDuration;
  victim_until_ = now_ + (lasts ? fault.amount : 0) + 4 * aftermath_;
}

void RunHistory::NoteState(std::uint64_t state) {
  constexpr std::uint64_t kFreshDecisions = 4;
  has_states_ = true;
  if (Visit(Scramble(salt_ ^ state)).gap > aftermath_) fresh_until_ = decisions_ + kFreshDecisions;
}

}  // namespace detsim::internal
