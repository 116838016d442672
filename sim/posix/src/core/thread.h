#ifndef DETSIM_POSIX_CORE_THREAD_H_
#define DETSIM_POSIX_CORE_THREAD_H_

#include <atomic>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "core/process.h"

namespace detsim::internal::posix {

// A simulated thread: a task, and the call that it is in. All of this is the harness's side.
class Thread {
 public:
  // Null if there are too many.
  static Thread* Create(Process& process);

  Thread(Process& its_process, int its_id, void* its_pointer)
      : process(its_process),
        layer(its_process.layer),
        world(layer.world),
        node(its_process.node),
        id(its_id),
        pointer(its_pointer) {}

  // Runs `body` as this thread in the current task, then the destructors of its thread-local data.
  // A detached thread is gone afterwards.
  void Run(absl::FunctionRef<void()> body);
  void Release();

  // ---- The present call

  void BeginCall(const Label& its_name, const void* pc) {
    call = its_name;
    pc_ = pc;
    site_ = nullptr;
  }
  const Site& site();
  // Finding the place can take a walk up the stack, which only a reader needs.
  Location PlaceIfRecording() { return world.tracer.recording() ? site().where : Location(); }

  // Other processes have run meanwhile, so call this between a wait and a use of the program's
  // memory. The methods here do so themselves.
  void Resume() { layer.globals.Use(process.globals); }
  IoResult Resume(IoResult result_of_wait) {
    Resume();
    return result_of_wait;
  }

  // Fails the run.
  [[noreturn]] void Fail(std::string_view invariant, std::string_view message);
  // `detail` is such as " with AF_PACKET".
  [[noreturn]] void Refuse(std::string_view detail = "");

  // ---- Steps

  // A place where another thread may run first.
  void Step(ObjectId object, bool writes = true);
  void Yield();
  // Counts work that takes no simulated time.
  void Spin(bool is_waiting);

  // These give false at the deadline. `kind` completes "waits for".
  bool Wait(const char* kind, WaitList* list, Time deadline, TaskId holder = 0);
  bool WaitOnWord(const char* kind, const void* word, ObjectId object, Time deadline,
                  TaskId holder = 0);
  // Until the readiness of one of the node's descriptors may have changed.
  bool WaitForEvents(const char* kind, Time deadline) {
    return Wait(kind, &node.pollers, deadline);
  }
  void SleepUntil(Time deadline);

  // Oldest first.
  std::vector<TaskState*> WaitersOn(const void* word);

  // Identifies a lock by where it is if it is a global, and otherwise by the order of first use.
  // `number` is kept with the lock, and is 0 at first.
  ObjectId ObjectAt(const void* address, std::uint32_t& number);

  // ---- Time

  Duration ReadClock(clockid_t clock) const;
  Time DeadlineIn(Duration timeout) const {
    return node.clock.Deadline(world.scheduler.now(), timeout);
  }
  // Null is no deadline.
  Time DeadlineIn(const timespec* timeout) const;
  Time DeadlineAt(clockid_t clock, const timespec* time) const;

  Process& process;
  Layer& layer;
  World& world;
  NodeState& node;
  const int id;
  void* const pointer;

  TaskId task_id = 0;
  Label call = "";
  const SystemCall* system_call = nullptr;
  // Set while the C library does the waiting for a call, through a futex.
  struct Delegated {
    const char* kind;
    Label call;
    ObjectId object;
  };
  const Delegated* delegated = nullptr;

  std::string name;
  int children = 0;
  bool detached = false;
  bool finished = false;
  void* result = nullptr;
  std::vector<void*> specific;  // By pthread_key_t.
  std::uint64_t signal_mask = 0;

 private:
  bool Block(internal::Wait wait, TaskId holder);

  const void* pc_ = nullptr;
  const Site* site_ = nullptr;
  int spins_ = 0;
  Time spun_at_ = 0;
};

// Saturates.
Duration ToDuration(const timespec& time);
timespec ToTimespec(Duration duration);
bool IsValid(const timespec& time);

// Runs on the program's side.
void DestroySpecificData(Thread& thread);

// Runs `work` on the harness's side, for a call of the program that returns to `pc`.
template <class Work>
auto Enter(const Label& name, const void* pc, Work work) {
  Thread& thread = *current_thread;
  decltype(work(thread)) result = {};
  RunAsHarness([&] {
    thread.BeginCall(name, pc);
    result = work(thread);
    thread.Resume();
  });
  return result;
}

}  // namespace detsim::internal::posix

// The C library's own function `name`.
#define DETSIM_REAL(name, ...)                                                        \
  ([] {                                                                               \
    static const auto real = reinterpret_cast<decltype(&::name)>(                     \
        ::detsim::internal::posix::NextDefinition(#name __VA_OPT__(, ) __VA_ARGS__)); \
    return real;                                                                      \
  }())

// Evaluates `simulated`, in which `thread` is the calling Thread, on the harness's side.
#define DETSIM_ENTER(name, simulated)     \
  ::detsim::internal::posix::Enter(       \
      #name, __builtin_return_address(0), \
      [&]([[maybe_unused]] ::detsim::internal::posix::Thread& thread) { return simulated; })

// The body of a function that replaces the C library's, for simulated threads only.
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` has its own.
#define DETSIM_INTERPOSE(name, arguments, simulated)                                  \
  (::detsim::internal::posix::current_thread == nullptr ? DETSIM_REAL(name) arguments \
                                                        : DETSIM_ENTER(name, simulated))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // DETSIM_POSIX_CORE_THREAD_H_
