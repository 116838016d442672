// The simulator as a back end sees it. SimEnv is one back end and the POSIX layer is the other, for
// which this is the only way in: it includes no other header of the simulator's layers.

#ifndef DETSIM_INTERNAL_CLUSTER_ENGINE_H_
#define DETSIM_INTERNAL_CLUSTER_ENGINE_H_

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "detsim/internal/disk/sim_disk.h"
#include "detsim/internal/network/network.h"
#include "detsim/node.h"
#include "detsim/verdict.h"

namespace detsim::internal {

// What the machines of one run share. Each part is given the parts below it, and knows no other.
struct Engine {
  explicit Engine(const Controls& controls)
      : tracer(controls.recorder),
        scheduler(tracer, controls),
        injector(scheduler, nodes, controls),
        layer_values(controls.layer_values) {}

  Tracer tracer;
  NodeTable nodes;
  Scheduler scheduler;
  Injector injector;
  Network network{scheduler, injector, nodes};
  const LayerValues layer_values;

  int clients_at_work = 0;
  std::list<std::function<void(std::string_view node)>> crash_observers;  // One may add another.
  std::vector<std::shared_ptr<void>> owned;  // Destroyed, newest first, once all tasks are gone.
  Leftovers leftovers = Leftovers::kNone;
};

// One node, and its lives. Every NodeState of an Engine is a Machine.
class Machine : public NodeState {
 public:
  Machine(Engine& its_engine, Env& its_env) : engine(its_engine), env(its_env) {}

  // Null unless `env` is simulated.
  static Machine* Of(Env& env);
  static Machine& Of(NodeState& node) { return static_cast<Machine&>(node); }

  // Made at first use.
  NodeDisk& disk();
  Streams& streams() { return engine.network.StreamsOf(*this); }

  // Each does nothing if the node is in that state already.
  void Start();
  void Crash();                      // Does not return to a task of this node.
  void PowerOff(Unsynced unsynced);  // Does not return to a task of this node.
  void Pause();
  void Resume();

  void SetClockOffset(std::int64_t offset);

  // ---- The faults of a node: node_faults.cc

  // Once the run has begun, applies the rules to it and decides how its clocks are skewed.
  void BeginFaults();
  // Decides the fault, if any, at a step of one of its tasks.
  void AtStep(TaskState& task);
  // The same at a milestone.
  void AtMilestone(const Label& milestone, Location where);
  // Records and carries out an outage of the node. `when` gives, say, "before sending X".
  void CrashOrPause(const Visit& visit, const Outcome& outcome,
                    absl::FunctionRef<std::string()> when);
  // Ends a pause, or an injected crash.
  void Recover();

  Engine& engine;
  Env& env;
  NodeMain main;
  Location added_at;
  NodeOptions options;
  std::uint32_t life = 0;
  bool restart_owed = false;  // An injected crash keeps it down.
  // Counts crashes, starts, pauses and resumptions, so that the timer of a fault can tell that
  // something else has overtaken it.
  std::uint64_t changes = 0;

 private:
  void SetAwaited(bool is_awaited);
  void Kill();
  void AnnounceCrash();
  template <class... Parts>
  void NoteChange(Event::Kind change, const Parts&... text);
  void BeginOutage(Kind fault, Time length);

  std::unique_ptr<NodeDisk> disk_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_CLUSTER_ENGINE_H_
