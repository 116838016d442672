// What the kernel would keep: for the whole run, and for one life of one node.

#ifndef DETSIM_POSIX_CORE_PROCESS_H_
#define DETSIM_POSIX_CORE_PROCESS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "abi/runtime_location.h"
#include "core/boundary.h"
#include "core/call_order.h"
#include "core/call_stacks.h"
#include "core/callers.h"
#include "core/deadlocks.h"
#include "core/globals.h"
#include "core/heap.h"
#include "core/lock_lives.h"
#include "core/races.h"
#include "core/signals.h"
#include "core/spin_loops.h"
#include "core/stacks.h"
#include "core/stuck_waits.h"
#include "core/thread_storage.h"
#include "detsim/internal/cluster/engine.h"
#include "detsim/posix.h"

namespace detsim::internal::posix {

class Description;
class Layer;

// A call in the program, by its name and its place.
struct Site {
  Label label;
  Location where;
};

struct Process {
  struct Slot {
    std::shared_ptr<Description> description;
    bool close_on_exec = false;
  };

  // What a family of calls keeps for the process. It is made at first use, and outlives the
  // descriptors.
  template <class State>
  State& StateOf() {
    for (const auto& [type, state] : states) {
      if (type == typeid(State)) return *static_cast<State*>(state.get());
    }
    const auto made = std::make_shared<State>();
    states.emplace_back(typeid(State), made);
    return *made;
  }

  Layer& layer;
  Machine& node;
  int id;
  LibraryGlobals::Image globals;
  detsim::posix::Options options = {};
  bool is_whole_program = false;
  bool is_exiting = false;
  std::string directory = "/";
  std::map<int, Slot> descriptors;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> states;
  Signals signals;
  Duration processor_time{};
  std::map<const void*, std::uint32_t> object_numbers;  // Of semaphores and barriers.
  std::uint32_t objects = 0;
  int live_threads = 0;
  WaitList awaiting_threads;
  LockLives lock_lives = {};
  std::vector<HeldLock> abandoned_locks = {};  // By threads that have ended.
  StuckWatch stuck_watch = {};
  // Both null without Options::check_races.
  std::unique_ptr<RaceDetector> races = nullptr;
  std::unique_ptr<CallOrder> call_order = nullptr;
};

class Layer {
 public:
  // The run's, made at first use.
  static Layer& Of(Engine& engine, Boundary::Handler on_call, bool separate_globals);

  Layer(Engine& its_engine, Boundary::Handler on_call, bool separate_globals);
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  // For the node's present life. `set_up` is called if that has none yet.
  Process& ProcessOf(Machine& node, void (*set_up)(Process&));

  const Site& SiteOf(const Label& call, const void* pc);

  // Call once there is a second thread that could end a loop.
  void WatchForSpinLoops() {
    if (!spin_loop_finder_) spin_loop_finder_.emplace();
  }

  // The lowest from `least` on that no live process has. That tells whose a FILE is.
  int FreeDescriptor(int least) const;

  Engine& engine;
  LibraryGlobals globals;
  const RunKind kind = engine.injector.deciding() ? RunKind::kSearch : RunKind::kStory;
  AddressSpace address_space{kind};
  ProgramStacks program_stacks{address_space};
  ThreadStorage storage;
  Callers callers;
  // A bug's identity comes from the first, so that must fill alike whether the run is recorded or
  // not.
  CallStacks stacks{4096};
  CallStacks stacks_for_readers{65'536};
  Heap heap{kind};
  std::map<void*, std::unique_ptr<Thread>> threads;  // By thread pointer. Never iterated for a run.
  std::set<TaskId> crashed_threads;
  std::map<const Machine*, std::set<std::string, std::less<>>> hidden_host_paths;
  int last_id = 1000;  // Of processes and threads.

  // The true time that clocks show. See Thread::TickClock.
  Time ClockTime() const { return std::max(engine.scheduler.now(), last_reading); }
  Time last_reading = std::numeric_limits<Time>::min();

  // See Thread::Spin.
  Time naps_until = 0;
  int naps = 0;
  int waiting_naps = 0;
  // See Thread::AwaitChange.
  WaitList spinners;
  int idle_turns = 0;

 private:
  struct NamedSite {
    RuntimeLocation location;
    Site site;
  };

  void OnCrash(std::string_view node);
  void OnTimeout(const TaskState& task);
  void Dispose(Process& process);

  Boundary boundary_;
  std::optional<SpinLoopFinder> spin_loop_finder_;
  std::list<Process, LayerAllocator<Process>> processes_;
  std::map<std::string, Process*, std::less<>> live_;  // By node.
  std::map<std::pair<const void*, std::uint64_t>, NamedSite> sites_;
  std::set<std::FILE*> host_streams_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_PROCESS_H_
