#include "detsim/internal/faults/injector.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace detsim::internal {
namespace {

bool Applies(const FaultRule& rule, const NodeState& node) {
  constexpr KindSet kOnlyOnServers = kFatalFaults | SetOf(Kind::kPeerIsolation);
  return MatchesPattern(rule.nodes, node.name) &&
         (node.kind == NodeKind::kServer || (SetOf(rule.kind) & kOnlyOnServers) == 0);
}

bool IsNodeOutage(const FaultRule& rule) { return (SetOf(rule.kind) & kNodeOutages) != 0; }

}  // namespace

void Injector::Profile::Add(const FaultRule& rule) {
  const bool is_first = (kinds & SetOf(rule.kind)) == 0;
  kinds |= SetOf(rule.kind);
  if (!rule.after.empty()) aimed |= SetOf(rule.kind);
  limit[rule.kind] = std::max(limit[rule.kind], rule.limit);
  least[rule.kind] = is_first ? rule.least : std::min(least[rule.kind], rule.least);
}

Injector::Injector(Scheduler& scheduler, const NodeTable& nodes, const Controls& controls)
    : scheduler_(scheduler),
      nodes_(nodes),
      decider_(controls.decider),
      jitters_(controls.noise.latency),
      jitter_seed_(Scramble(controls.noise.seed ^ HashName("latency"))),
      draw_seed_(Scramble((controls.noise.random ? controls.noise.seed : 0) ^ HashName("draw"))) {}

void Injector::Allow(const std::vector<FaultRule>& rules) {
  rules_.insert(rules_.end(), rules.begin(), rules.end());
  RunTraits& run = scheduler_.traits();
  for (const FaultRule& rule : rules)
    (rule.after.empty() ? run.offered : run.aimed) |= SetOf(rule.kind);
  for (NodeState* node : nodes_.all()) Admit(*node);
}

void Injector::Begin() {
  for (const FaultRule& rule : rules_) {
    const auto matches = [&](const auto& node) { return MatchesPattern(rule.nodes, node->name); };
    if (std::ranges::none_of(nodes_.all(), matches)) {
      throw std::logic_error(Concat("the ", KindName(rule.kind), " fault is allowed on '",
                                    rule.nodes, "', which matches no node"));
    }
  }
  begun_ = true;
}

void Injector::Admit(NodeState& node) {
  if (!begun_ || !deciding() || rules_.empty()) return;
  Profile profile;
  for (const FaultRule& rule : rules_) {
    const auto allows = [&](const Aftermath& it) {
      return it.node == &node && it.milestone == rule.after && !IsNodeOutage(rule);
    };
    if (!rule.after.empty() && std::ranges::none_of(aftermaths_, allows)) continue;
    if (Applies(rule, node)) profile.Add(rule);
  }
  node.step_faults = profile.kinds & kStepFaults;
  node.profile =
      static_cast<std::uint32_t>(std::ranges::find(profiles_, profile) - profiles_.begin());
  if (node.profile < profiles_.size()) return;
  profiles_.push_back(profile);
  RebuildLinks();
}

void Injector::RebuildLinks() {
  links_.clear();
  for (const Profile& from : profiles_) {
    for (const Profile& to : profiles_) {
      Profile& link = links_.emplace_back(from);
      link.kinds = ((from.kinds | to.kinds) & kLinkFaults) | (from.kinds & kFatalFaults);
      link.aimed |= to.aimed & kLinkFaults;
      for (const KindTraits& row : kKinds) {
        if ((SetOf(row.kind) & kLinkFaults & to.kinds) == 0) continue;
        link.limit[row.kind] = std::max(from.limit[row.kind], to.limit[row.kind]);
        link.least[row.kind] = (from.kinds & SetOf(row.kind)) == 0
                                   ? to.least[row.kind]
                                   : std::min(from.least[row.kind], to.least[row.kind]);
      }
    }
  }
}

Injector::Profile Injector::PassMilestone(NodeState& node, const Label& name) {
  Profile outages;
  bool has_aftermath = false;
  for (const FaultRule& rule : rules_) {
    if (rule.after.empty() || rule.after != name.text() || !Applies(rule, node)) continue;
    if (IsNodeOutage(rule)) outages.Add(rule);
    has_aftermath = has_aftermath || !IsNodeOutage(rule);
  }
  if (!has_aftermath) return outages;
  aftermaths_.push_back({&node, name.text()});
  Admit(node);
  scheduler_.At(Later(scheduler_.now(), AftermathOf(scheduler_.traits())), [this, &node] {
    aftermaths_.erase(std::ranges::find(aftermaths_, &node, &Aftermath::node));
    Admit(node);
  });
  return outages;
}

void Injector::Accept(const Visit& visit, const Profile& profile, Outcome& outcome) {
  const std::int64_t least = profile.least[outcome.kind];
  if (std::abs(outcome.amount) < least) outcome.amount = outcome.amount < 0 ? -least : least;
  tracer_.CountDeviation(outcome.kind);
  // A hold's length may change yet. It reaches the hash through the times of later steps.
  const bool holds = (TraitsOf(outcome.kind).flags & KindTraits::kHolds) != 0;
  tracer_.AddToHash(visit.key + static_cast<std::uint64_t>(outcome.kind),
                    holds ? 1 : outcome.amount);
  if (outcome.open_ended) open_holds_.push_back({visit.key, outcome.kind, least, outcome.amount});
}

void Injector::EndHold(std::uint64_t key) {
  const auto hold = std::ranges::find(open_holds_, key, &OpenHold::key);
  if (hold == open_holds_.end()) return;
  if (const std::optional<std::int64_t> amount = shorten(*hold)) {
    decider_->OnShortened(key, *amount);
    if (tracer_.recording()) tracer_.RecordShortened(key, *amount);
  }
  open_holds_.erase(hold);
}

void Injector::Heal() {
  healed_ = true;
  links_.clear();
  for (NodeState* node : nodes_.all()) node->step_faults = 0;
  if (!profiles_.empty()) scheduler_.tasks().ForEach([](TaskState& task) { task.stall = 0; });
  tracer_.AddToHash(scheduler_.now(), Event::HEAL);
  scheduler_.Note(Event::HEAL, nullptr, "", {});
}

Outcome Injector::Decide(const Visit& visit, const NodeState& node, KindSet allowed,
                         Outcome largest, absl::FunctionRef<std::string(const Outcome&)> describe) {
  if (!deciding()) return {};
  Profile profile = injecting() ? ProfileOf(node) : Profile{};
  profile.limit[largest.kind] = largest.amount;
  const Outcome outcome = Ask(visit, allowed, profile, node);
  if (outcome.kind != Kind::kPlain && tracer_.recording()) {
    scheduler_.NoteDeviation(visit, node, outcome, describe(outcome));
  }
  return outcome;
}

std::uint32_t Injector::Choose(NodeState& node, const Label& label, std::uint32_t count,
                               Location where, const DescribeChoice* describe_value) {
  if (!deciding() || count < 2) return 0;
  TaskState& task = scheduler_.actor();
  const Visit visit = task.PassBy(Verb::kChoose, label, where);
  choices_.limit[Kind::kChoice] = count - 1;
  const Outcome choice = Ask(visit, SetOf(Kind::kChoice), choices_, node);
  const auto value = static_cast<std::uint32_t>(choice.amount);
  if (choice.kind != Kind::kPlain && tracer_.recording()) {
    const std::string site = DescribeSite(visit);
    scheduler_.NoteDeviation(visit, node, choice,
                             describe_value != nullptr
                                 ? Concat("chose  ", (*describe_value)(value), "  (", site, " in ",
                                          FullNameOf(task), ")")
                                 : Concat("chose  ", site, count == 2 ? "" : Concat(" = ", value),
                                          " in ", FullNameOf(task)));
  }
  return value;
}

Duration Injector::DrawJitter(NodeState& node, const Label& label, Duration least, Duration most,
                              Location where) {
  constexpr std::int64_t kWhole = 1000;
  TaskState& task = scheduler_.actor();
  const Visit visit = task.PassBy(Verb::kDraw, label, where);
  const auto spread = static_cast<std::uint64_t>((most - least).count());
  if (spread == 0) return least;
  scheduler_.traits().NoteTimeout(most.count());
  // A share of the range stays meaningful when the range is changed.
  const auto length_of = [&](const Outcome& outcome) {
    return least + Duration(static_cast<std::int64_t>(
                       Uint128{spread} * static_cast<std::uint64_t>(outcome.amount) / kWhole));
  };
  const auto describe = [&](const Outcome& outcome) {
    return Concat("timed  ", DescribeSite(visit), " at ", length_of(outcome), ", of ", least,
                  " to ", most, ", in ", FullNameOf(task));
  };
  const Outcome outcome =
      Decide(visit, node, SetOf(Kind::kJitter), {Kind::kJitter, kWhole}, describe);
  if (outcome.kind != Kind::kPlain) return length_of(outcome);
  return least + Duration(ScaleBelow(Draw(visit.key), spread + 1));
}

}  // namespace detsim::internal
