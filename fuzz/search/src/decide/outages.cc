#include "decide/outages.h"

#include <algorithm>
#include <utility>

#include "decide/outcomes.h"
#include "decide/priority.h"

namespace detsim::internal {
namespace {

// A two-way partition has the most shapes, and a power loss covers most of what a crash does.
Kind DrawOutageKind(Rng& rng, KindSet offered) {
  const KindSet richest = offered & SetOf(Kind::kPartition, Kind::kPowerLoss);
  if (richest == 0 || rng.Chance(OneIn(2))) return DrawKind(rng, offered);
  return (richest & SetOf(Kind::kPartition)) != 0 && rng.Chance(OneIn(3)) ? Kind::kPartition
                                                                          : DrawKind(rng, richest);
}

}  // namespace

Outages::Outages(std::uint64_t seed, KindSet offered) : rng_(seed, "outages") {
  constexpr int kKindCounts[] = {1, 1, 2, 2, 3};
  constexpr Placement kPlacements[] = {Placement::kUniform, Placement::kUniform, Placement::kBySite,
                                       Placement::kBySite, Placement::kHotSites};
  constexpr Focus kFocuses[] = {Focus::kAll,      Focus::kAll,      Focus::kAll,     Focus::kAll,
                                Focus::kRequests, Focus::kRequests, Focus::kReplies, Focus::kSteps};
  constexpr std::uint64_t kHalvings[] = {1, 1, 2, 2, 3, 4};
  for (int left = rng_.OneOf(kKindCounts); left > 0; --left) {
    kinds_ |= SetOf(DrawOutageKind(rng_, offered & kOutageKinds));
  }
  constexpr KindSet kNotOfANode = KindsWith(KindTraits::kOnLink) | KindsWith(KindTraits::kAtStart);
  const KindSet companions = offered & ~kinds_ & ~kNotOfANode;
  if (companions != 0 && rng_.Chance(OneIn(3))) companion_ = DrawKind(rng_, companions);
  placement_ = rng_.OneOf(kPlacements);
  focus_ = rng_.OneOf(kFocuses);
  halvings_ = rng_.OneOf(kHalvings);
}

void Outages::NoteFault(std::uint64_t node) {
  if (victim_ == 0 || rng_.Chance(OneIn(2))) victim_ = node;
}

void Outages::NoteState(std::uint64_t state) {
  if (!follows_states_) return;
  has_states_ = true;
  after_state_ = std::max(after_state_, Staleness(state) / 2);
}

Probability Outages::Staleness(std::uint64_t site) {
  const auto [entry, is_first] = visits_.try_emplace(site, Visits{now_, kLongestFault.count()});
  Visits& visits = entry->second;
  // The messages of a broadcast have the same odds, so that a strike can fall between them.
  if (visits.last != now_) visits = {now_, now_ - visits.last};
  if (visits.gap >= tempo_) return kCertain;
  return static_cast<Probability>(Uint128{static_cast<std::uint64_t>(visits.gap)} * kCertain /
                                  static_cast<std::uint64_t>(tempo_));
}

Probability Outages::PlacedOdds(const Decision& decision) {
  if (placement_ == Placement::kUniform || tempo_ == 0) return OneIn(4);
  const std::uint64_t site = Mix(salt_, KindOf(decision.action));
  if (placement_ == Placement::kBySite) return Staleness(site);
  return site % 3 == 0 ? std::max(Staleness(site), OneIn(4)) : OneIn(128);
}

Probability Outages::OddsAt(const Decision& decision) {
  Probability odds = PlacedOdds(decision) >> halvings_;
  const Focus focus = decision.peer == 0  ? Focus::kSteps
                      : decision.is_reply ? Focus::kReplies
                                          : Focus::kRequests;
  if (focus_ != Focus::kAll) odds = focus == focus_ ? 2 * odds : odds / 16;
  if (decision.of_client) odds /= 8;
  if (couples_ && victim_ != 0) odds = decision.node == victim_ ? 2 * odds : odds / 4;
  if (has_states_) odds = odds / 8 + std::exchange(after_state_, after_state_ / 2);
  return odds;
}

Outcome Outages::DecideCompanion(const Decision& decision) {
  if (now_ >= rest_until_ || (decision.allowed & SetOf(companion_)) == 0 || rng_.Chance(OneIn(2)))
    return {};
  just_struck_ = 0;
  return DrawOutage(rng_, companion_, decision);
}

Outcome Outages::Decide(const Decision& decision) {
  now_ = decision.now;
  if (decision.node == just_struck_) {
    if (const Outcome companion = DecideCompanion(decision); companion.kind != Kind::kPlain)
      return companion;
  }
  const KindSet kinds = decision.allowed & kinds_;
  if (kinds == 0) return {};
  const Kind kind = DrawKind(rng_, kinds);
  if (std::exchange(magnitudes_, decision.run.timeout_magnitudes) !=
      decision.run.timeout_magnitudes) {
    tempo_ = DrawTimeout(rng_, decision.run, decision.limit[kind], /*draws=*/4);
  }
  const Probability odds = OddsAt(decision);
  if (now_ < rest_until_ || !rng_.Chance(odds)) return {};
  const Outcome outcome = DrawOutage(rng_, kind, decision);
  rest_until_ = now_ + rng_.Between(outcome.amount / 4, outcome.amount * 3 / 4 + tempo_ / 2);
  just_struck_ = decision.node;
  if (victim_ == 0) victim_ = decision.node;
  return outcome;
}

}  // namespace detsim::internal
