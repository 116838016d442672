#include "detsim/internal/faults/injector.h"

#include <algorithm>
#include <stdexcept>

namespace detsim::internal {

Injector::Injector(Scheduler& scheduler, const NodeTable& nodes, const Controls& controls)
    : scheduler_(scheduler),
      nodes_(nodes),
      decider_(controls.decider),
      jitters_(controls.noise.latency),
      jitter_seed_(Scramble(controls.noise.seed ^ HashName("latency"))),
      draw_seed_(Scramble((controls.noise.random ? controls.noise.seed : 0) ^ HashName("draw"))) {}

void Injector::Allow(const std::vector<FaultRule>& rules) {
  rules_.insert(rules_.end(), rules.begin(), rules.end());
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
    if (!MatchesPattern(rule.nodes, node.name)) continue;
    if ((SetOf(rule.kind) & kFatalFaults) != 0 && node.kind != NodeKind::kServer) continue;
    profile.kinds |= SetOf(rule.kind);
    profile.limit[rule.kind] = std::max(profile.limit[rule.kind], rule.limit);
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
      for (const KindTraits& row : kKinds) {
        if ((row.flags & KindTraits::kOnLink) == 0) continue;
        link.limit[row.kind] = std::max(from.limit[row.kind], to.limit[row.kind]);
      }
    }
  }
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
  PerKind<std::int64_t> limit;
  if (injecting()) limit = ProfileOf(node).limit;
  limit[largest.kind] = largest.amount;
  const Outcome outcome = Ask(visit, allowed, limit);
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
  const auto describe = [&](const Outcome& choice) {
    if (describe_value != nullptr) {
      return Concat("chose  ", (*describe_value)(static_cast<std::uint32_t>(choice.amount)), "  (",
                    DescribeSite(visit), " in ", FullNameOf(task), ")");
    }
    return Concat("chose  ", DescribeSite(visit), count == 2 ? "" : Concat(" = ", choice.amount),
                  " in ", FullNameOf(task));
  };
  const Outcome largest{Kind::kChoice, count - 1};
  return static_cast<std::uint32_t>(
      Decide(visit, node, SetOf(Kind::kChoice), largest, describe).amount);
}

}  // namespace detsim::internal
