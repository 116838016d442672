#ifndef DETSIM_CLUSTER_INJECTOR_H_
#define DETSIM_CLUSTER_INJECTOR_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "cluster/cluster.h"
#include "detsim/faults.h"
#include "detsim/internal/controls.h"
#include "record/tracer.h"

namespace detsim::internal {

struct Outgoing;

// Asks the Decider about the faults that are allowed at each site, has deviations recorded, and
// carries out those that strike a node.
class Injector {
 public:
  Injector(World& world, Tracer& tracer, Decider* decider)
      : world_(world), tracer_(tracer), decider_(decider) {}

  void Allow(const std::vector<FaultRule>& rules);
  // Applies the rules to a new node.
  void Admit(NodeState& node);
  // Called once, as the run starts.
  void Begin();

  // Only while a decision is being carried out.
  bool Allows(const NodeState& node, Kind kind) const {
    return (profiles_[node.profile].kinds & SetOf(kind)) != 0;
  }

  bool healed() const { return healed_; }
  void Heal();

  // Notes that a fault's effect lasts until `time` even if the cluster heals, and returns `time`.
  Time Outlast(Time time) {
    quiet_at_ = std::max(quiet_at_, time);
    return time;
  }
  Time quiet_at() const { return quiet_at_; }

  const PerKind<std::uint64_t>& counts() const { return counts_; }

  // May set the task's stall, or not return at all.
  void AtStep(TaskState& task) {
    if (task.node->step_faults != 0) DecideStep(task);
  }

  // What the network must do to the message. Does not return if the sender crashes instead.
  Outcome AtSend(const Outgoing& message) {
    return links_.empty() ? Outcome{} : DecideSend(message);
  }

  std::uint32_t Choose(NodeState& node, const Label& label, std::uint32_t count, Location where);

  // Whether any decision can still deviate.
  bool deciding() const { return decider_ != nullptr && !healed_; }
  // The faults that may strike the node now.
  KindSet FaultsOn(const NodeState& node) const {
    return links_.empty() ? 0 : profiles_[node.profile].kinds;
  }

  // A decision of a stream or a disk, which the caller carries out. `largest` bounds the amount of
  // the one kind whose bound is not in the rules. `word` describes a deviation.
  Outcome DecideIo(const Visit& visit, const NodeState& node, KindSet allowed, Outcome largest,
                   absl::FunctionRef<std::string(const Outcome&)> word);

  void NotePick(const TaskState& first, const TaskState& picked) {
    counts_[Kind::kReorder] += &first != &picked ? 1 : 0;
    if (tracer_.recording() && &first != &picked) tracer_.RecordReorder(first, picked);
  }

 private:
  // The faults allowed on a node, or on the way from one to another.
  struct Profile {
    bool operator==(const Profile& other) const {
      return kinds == other.kinds && limit.values == other.limit.values;
    }
    KindSet kinds = 0;
    PerKind<std::int64_t> limit;
  };

  void AssignProfile(NodeState& node);
  void RebuildLinks();
  void SkewClock(NodeState& node);

  void DecideStep(TaskState& task);
  Outcome DecideSend(const Outgoing& message);
  Outcome Ask(const Visit& visit, KindSet allowed, const PerKind<std::int64_t>& limit);
  void Strike(NodeState& node, const Outcome& outcome);

  World& world_;
  Tracer& tracer_;
  Decider* const decider_;
  bool begun_ = false;
  bool healed_ = false;
  Time quiet_at_ = 0;
  std::vector<FaultRule> rules_;
  std::vector<Profile> profiles_;  // The distinct ones, indexed by NodeState::profile.
  std::vector<Profile> links_;     // For each pair of those. Empty while no fault can strike.
  PerKind<std::int64_t> choice_limit_;
  PerKind<std::uint64_t> counts_;
};

}  // namespace detsim::internal

#endif  // DETSIM_CLUSTER_INJECTOR_H_
