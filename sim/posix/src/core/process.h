// What the kernel would keep: for the whole run, and for one life of one node.

#ifndef DETSIM_POSIX_CORE_PROCESS_H_
#define DETSIM_POSIX_CORE_PROCESS_H_

#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "abi/runtime_location.h"
#include "core/boundary.h"
#include "core/callers.h"
#include "core/globals.h"
#include "core/heap.h"
#include "core/spin_loops.h"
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

// As the kernel's rt_sigaction takes it.
struct SignalAction {
  void (*handler)(int, siginfo_t*, void*) = nullptr;
  std::uint64_t flags = 0;
  void* restorer = nullptr;
  std::uint64_t mask = 0;
};

// A read-only shared mapping of a simulated file, which follows writes to the file.
struct FileMapping {
  std::span<char> memory;
  int protection;
  std::uint64_t inode;
  std::uint64_t offset;
};

struct Process {
  struct Slot {
    std::shared_ptr<Description> description;
    bool close_on_exec = false;
  };

  Layer& layer;
  Machine& node;
  int id;
  LibraryGlobals::Image globals;
  detsim::posix::Options options = {};
  bool is_whole_program = false;
  bool is_exiting = false;
  std::string directory = "/";
  std::map<int, Slot> descriptors;
  std::vector<FileMapping> mappings;
  std::map<int, SignalAction> signal_actions;
  std::map<const void*, std::uint32_t> object_numbers;  // Of semaphores and barriers.
  std::uint32_t objects = 0;
  int live_threads = 0;
  WaitList awaiting_threads;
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
  ThreadStorage storage;
  Callers callers;
  Heap heap;
  std::map<void*, std::unique_ptr<Thread>> threads;  // By thread pointer. Never iterated for a run.
  std::set<TaskId> crashed_threads;
  std::map<const Machine*, std::set<std::string, std::less<>>> hidden_host_paths;
  int last_id = 1000;  // Of processes and threads.

  // See Thread::Spin.
  Time naps_until = 0;
  int naps = 0;
  // See Thread::AwaitChange.
  WaitList spinners;
  int idle_turns = 0;

 private:
  struct NamedSite {
    RuntimeLocation location;
    Site site;
  };

  void OnCrash(std::string_view node);
  void Dispose(Process& process);

  Boundary boundary_;
  std::optional<SpinLoopFinder> spin_loop_finder_;
  std::list<Process> processes_;
  std::map<std::string, Process*, std::less<>> live_;  // By node.
  std::map<std::pair<const void*, std::uint64_t>, NamedSite> sites_;
  std::set<std::FILE*> host_streams_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_PROCESS_H_
