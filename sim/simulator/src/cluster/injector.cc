#include "cluster/injector.h"

#include <stdexcept>

#include "detsim/internal/memory_objects.h"
#include "record/wording.h"
#include "run/world.h"

namespace detsim::internal {
namespace {

constexpr KindSet kFatalKinds = KindsWith(KindTraits::kFatal);
constexpr KindSet kStepKinds = KindsWith(KindTraits::kAtStep);
constexpr KindSet kLinkKinds = KindsWith(KindTraits::kOnLink);

}  // namespace

void Injector::Allow(const std::vector<FaultRule>& rules) {
  rules_.insert(rules_.end(), rules.begin(), rules.end());
  if (!begun_) return;
  for (const auto& node : world_.cluster.nodes()) AssignProfile(*node);
}

void Injector::Admit(NodeState& node) {
  if (!begun_) return;
  AssignProfile(node);
  SkewClock(node);
}

void Injector::Begin() {
  const auto& nodes = world_.cluster.nodes();
  for (const FaultRule& rule : rules_) {
    const auto matches = [&](const auto& node) { return MatchesPattern(rule.nodes, node->name); };
    if (std::ranges::none_of(nodes, matches)) {
      throw std::logic_error(Concat("the ", KindName(rule.kind), " fault is allowed on '",
                                    rule.nodes, "', which matches no node"));
    }
  }
  begun_ = true;
  for (const auto& node : nodes) Admit(*node);
}

void Injector::AssignProfile(NodeState& node) {
  if (decider_ == nullptr || healed_ || rules_.empty()) return;
  Profile profile;
  for (const FaultRule& rule : rules_) {
    if (!MatchesPattern(rule.nodes, node.name)) continue;
    if ((SetOf(rule.kind) & kFatalKinds) != 0 && node.kind != NodeKind::kServer) continue;
    profile.kinds |= SetOf(rule.kind);
    profile.limit[rule.kind] = std::max(profile.limit[rule.kind], rule.limit);
  }
  node.step_faults = profile.kinds & kStepKinds;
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
      link.kinds = ((from.kinds | to.kinds) & kLinkKinds) | (from.kinds & kFatalKinds);
      for (std::size_t i = 0; i < kKindCount; ++i) {
        const auto kind = static_cast<Kind>(i);
        if ((SetOf(kind) & kLinkKinds) == 0) continue;
        link.limit[kind] = std::max(from.limit[kind], to.limit[kind]);
      }
    }
  }
}

void Injector::SkewClock(NodeState& node) {
  if (links_.empty()) return;
  const Profile& profile = profiles_[node.profile];
  const auto decide = [&](Kind kind, const Label& label) {
    if ((profile.kinds & SetOf(kind)) == 0) return Outcome{};
    Visit visit{.verb = Verb::kChoose, .occurrence = 1, .label = label.text()};
    visit.where = node.added_at;
    visit.task = tracer_.NamePath(0, Verb::kSpawn, node.name, node.name_hash, 1);
    visit.role = RoleOf(node.name);
    visit.site = SiteOf(Verb::kChoose, label.hash());
    visit.key = KeyOf(visit.task, visit.site, 1);
    const Outcome outcome = Ask(visit, SetOf(kind), profile.limit);
    if (outcome.kind != Kind::kPlain && tracer_.recording()) {
      tracer_.RecordDeviation(visit, node, outcome, WordClockFault(node, outcome));
    }
    return outcome;
  };
  node.clock.drift = decide(Kind::kClockDrift, "clock drift").amount;
  if (const Outcome offset = decide(Kind::kClockOffset, "clock offset"); offset.amount != 0) {
    world_.cluster.SetClockOffset(node, offset.amount);
  }
}

void Injector::Heal() {
  if (healed_) return;
  healed_ = true;
  links_.clear();
  tracer_.Absorb(world_.scheduler.now(), Event::HEAL);
  if (tracer_.wants_events()) tracer_.Note(Event::HEAL, nullptr, "", "", {});
  world_.partitions.EndAll();
  for (const auto& node : world_.cluster.nodes()) {
    node->step_faults = 0;
    world_.cluster.Resume(*node);
    if (node->restart_owed) world_.cluster.Start(*node);
  }
  world_.scheduler.Interrupt();
}

Outcome Injector::Ask(const Visit& visit, KindSet allowed, const PerKind<std::int64_t>& limit) {
  const Outcome outcome = decider_->Decide({visit, allowed, limit, world_.scheduler.now()});
  if (outcome.kind != Kind::kPlain) {
    ++counts_[outcome.kind];
    tracer_.Absorb(visit.key + static_cast<std::uint64_t>(outcome.kind), outcome.amount);
  }
  return outcome;
}

void Injector::DecideStep(TaskState& task) {
  // With nothing due later, a stall does no more than a reordering can. Memory accesses are so many
  // that stalls at them would take the order of threads out of the strategy's hands.
  if (IsMemory(task.object) && world_.scheduler.events().next_time() == kEndOfTime) return;
  NodeState& node = *task.node;
  const Outcome outcome = Ask(task, node.step_faults, profiles_[node.profile].limit);
  if (outcome.kind == Kind::kPlain) [[likely]]
    return;
  if (tracer_.recording()) tracer_.RecordDeviation(task, node, outcome, WordAtStep(task, outcome));
  if (outcome.kind == Kind::kStall) {
    task.stall = outcome.amount;
  } else if (outcome.kind == Kind::kClockJump) {
    world_.cluster.SetClockOffset(node, outcome.amount);
  } else {
    Strike(node, outcome);
  }
}

Outcome Injector::DecideSend(const Outgoing& message) {
  NodeState& from = message.from;
  const NodeState& to = message.to != nullptr ? *message.to : from;
  const Profile& link = links_[from.profile * profiles_.size() + to.profile];
  KindSet allowed = &to == &from ? link.kinds & ~kLinkKinds : link.kinds;
  if (message.segment != nullptr) [[unlikely]] {
    allowed &= ~(SetOf(Kind::kDuplicate) | (message.segment->from_machine ? kFatalKinds : 0));
  }
  if (allowed == 0) return {};
  const Outcome outcome = Ask(message.visit, allowed, link.limit);
  if (outcome.kind == Kind::kPlain) [[likely]]
    return {};
  if (tracer_.recording()) {
    tracer_.RecordDeviation(message.visit, from, outcome, WordAtSend(world_, message, outcome));
  }
  if ((SetOf(outcome.kind) & kFatalKinds) == 0) return outcome;
  Strike(from, outcome);
  return {};
}

void Injector::Strike(NodeState& node, const Outcome& outcome) {
  Scheduler& scheduler = world_.scheduler;
  if (outcome.detail > 0) {
    scheduler.At(Later(scheduler.now(), outcome.detail), [this, &node, outcome, life = node.life] {
      if (!healed_ && node.up && node.life == life) Strike(node, {outcome.kind, outcome.amount});
    });
    return;
  }
  const bool crash = outcome.kind != Kind::kPause;
  if (!crash && node.paused) return;
  scheduler.At(Later(scheduler.now(), outcome.amount), [this, &node, struck = node.changes + 1] {
    if (node.changes != struck) return;
    if (node.restart_owed) world_.cluster.Start(node);
    world_.cluster.Resume(node);
  });
  node.restart_owed = crash;
  if (outcome.kind == Kind::kPowerLoss) {
    world_.cluster.PowerOff(node, Unsynced::kUpToTheSearch);
  } else if (crash) {
    world_.cluster.Crash(node);
  } else {
    world_.cluster.Pause(node);
  }
}

Outcome Injector::DecideIo(const Visit& visit, const NodeState& node, KindSet allowed,
                           Outcome largest, absl::FunctionRef<std::string(const Outcome&)> word) {
  if (!deciding()) return {};
  PerKind<std::int64_t> limit;
  if (!links_.empty()) limit = profiles_[node.profile].limit;
  limit[largest.kind] = largest.amount;
  const Outcome outcome = Ask(visit, allowed, limit);
  if (outcome.kind != Kind::kPlain && tracer_.recording()) {
    tracer_.RecordDeviation(visit, node, outcome, word(outcome));
  }
  return outcome;
}

std::uint32_t Injector::Choose(NodeState& node, const Label& label, std::uint32_t count,
                               Location where) {
  if (decider_ == nullptr || healed_ || count < 2) return 0;
  TaskState& task = world_.scheduler.actor();
  const Visit visit = task.PassBy(Verb::kChoose, label, where);
  choice_limit_[Kind::kChoice] = count - 1;
  const Outcome outcome = Ask(visit, SetOf(Kind::kChoice), choice_limit_);
  if (outcome.kind != Kind::kPlain && tracer_.recording()) {
    tracer_.RecordDeviation(visit, node, outcome, WordChoice(task, visit, outcome, count));
  }
  return static_cast<std::uint32_t>(outcome.amount);
}

}  // namespace detsim::internal
