#ifndef DETSIM_INTERNAL_FAULTS_INJECTOR_H_
#define DETSIM_INTERNAL_FAULTS_INJECTOR_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "detsim/faults.h"
#include "detsim/internal/tasks/scheduler.h"

namespace detsim::internal {

inline constexpr KindSet kStepFaults = KindsWith(KindTraits::kAtStep);
inline constexpr KindSet kLinkFaults = KindsWith(KindTraits::kOnLink);
inline constexpr KindSet kFatalFaults = KindsWith(KindTraits::kFatal);
// The outages of one node, which can begin at any instant.
inline constexpr KindSet kNodeOutages = kStepFaults & KindsWith(KindTraits::kOutage);

// Knows which faults are allowed where, and asks the Decider about them. Its callers carry them
// out. It is also the source of a run's noise.
class Injector {
 public:
  // The faults allowed on a node, or on the way from one to another.
  struct Profile {
    bool operator==(const Profile&) const = default;
    void Add(const FaultRule& rule);

    KindSet kinds = 0;
    KindSet aimed = 0;  // Those of them that a milestone has allowed.
    PerKind<std::int64_t> limit;
    PerKind<std::int64_t> least;
  };

  // A delay or a stall that the Decider may end early.
  struct OpenHold {
    std::uint64_t key;
    Kind kind;
    std::int64_t least;
    std::int64_t amount;
  };

  Injector(Scheduler& scheduler, const NodeTable& nodes, const Controls& controls);

  void Allow(const std::vector<FaultRule>& rules);
  // Called once, as the run starts. Throws if a rule matches no node.
  void Begin();
  // Applies the rules to a node, once the run has begun.
  void Admit(NodeState& node);

  // No decision deviates after this, and no stall begins.
  void Heal();
  bool healed() const { return healed_; }
  bool deciding() const { return decider_ != nullptr && !healed_; }

  // Whether any rule is in force. A profile can be asked for only once this has been true.
  bool injecting() const { return !links_.empty(); }
  const Profile& ProfileOf(const NodeState& node) const { return profiles_[node.profile]; }
  const Profile& ProfileOf(const NodeState& from, const NodeState& to) const {
    return links_[from.profile * profiles_.size() + to.profile];
  }
  // The faults that may strike the node now.
  KindSet FaultsOn(const NodeState& node) const { return injecting() ? ProfileOf(node).kinds : 0; }

  // Only while deciding. The caller must record a deviation before it takes effect.
  // `peer` is a message's receiver.
  Outcome Ask(const Visit& visit, KindSet allowed, const Profile& profile, const NodeState& node,
              const NodeState* peer = nullptr) {
    Outcome outcome =
        decider_->Decide({.action = visit,
                          .allowed = allowed,
                          .limit = profile.limit,
                          .now = scheduler_.now(),
                          .least = profile.least,
                          .aimed = allowed & profile.aimed,
                          .node = node.name_hash,
                          .peer = peer != nullptr ? peer->name_hash : 0,
                          .of_client = node.kind != NodeKind::kServer,
                          .to_client = peer != nullptr && peer->kind != NodeKind::kServer,
                          .is_reply = visit.verb == Verb::kReply,
                          .run = scheduler_.traits()});
    if (outcome.ends != 0) [[unlikely]]
      EndHold(outcome.ends);
    if (outcome.kind != Kind::kPlain) [[unlikely]]
      Accept(visit, profile, outcome);
    return outcome;
  }

  // Asks, and records a deviation in the words of `describe`. `largest` bounds the amount of the
  // one kind, if any, whose bound is not in the node's rules.
  Outcome Decide(const Visit& visit, const NodeState& node, KindSet allowed, Outcome largest,
                 absl::FunctionRef<std::string(const Outcome&)> describe);

  // As Env::Choose.
  std::uint32_t Choose(NodeState& node, const Label& label, std::uint32_t count, Location where,
                       const DescribeChoice* describe_value = nullptr);

  // As Env::Jitter.
  Duration DrawJitter(NodeState& node, const Label& label, Duration least, Duration most,
                      Location where);

  // Only while deciding. Gives the outages that may strike the node at this milestone, and allows
  // the other faults that are aimed at it for a while.
  Profile PassMilestone(NodeState& node, const Label& name);

  // Ends the hold as soon as it may, and gives its length, unless it is over by then anyway. Set by
  // the layer that knows both tasks and messages.
  std::function<std::optional<std::int64_t>(const OpenHold&)> shorten;

  // The latency noise for a key: from 0 to `most`, or the middle while that noise is off.
  Time Jitter(std::uint64_t key, std::uint64_t most) const {
    return static_cast<Time>(jitters_ ? ScaleBelow(Mix(jitter_seed_, key), most + 1) : most / 2);
  }
  // The bits of Env::Random for a key.
  std::uint64_t Draw(std::uint64_t key) const { return Scramble(Mix(draw_seed_, key)); }

 private:
  // A node that has just passed a milestone.
  struct Aftermath {
    const NodeState* node;
    std::string_view milestone;
  };

  void RebuildLinks();
  // Keeps a deviation within its rule, and counts it.
  void Accept(const Visit& visit, const Profile& profile, Outcome& outcome);
  void EndHold(std::uint64_t key);

  Scheduler& scheduler_;
  Tracer& tracer_ = scheduler_.tracer();
  const NodeTable& nodes_;
  Decider* const decider_;
  const bool jitters_;
  const std::uint64_t jitter_seed_;
  const std::uint64_t draw_seed_;
  bool begun_ = false;
  bool healed_ = false;
  std::vector<FaultRule> rules_;
  std::vector<Aftermath> aftermaths_;
  std::vector<OpenHold> open_holds_;
  Profile choices_;                // For the one being asked about. No rule bears on a choice.
  std::vector<Profile> profiles_;  // The distinct ones, indexed by NodeState::profile.
  std::vector<Profile> links_;     // For each pair of those. Empty while no fault can strike.
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_FAULTS_INJECTOR_H_
