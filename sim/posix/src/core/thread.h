#ifndef DETSIM_POSIX_CORE_THREAD_H_
#define DETSIM_POSIX_CORE_THREAD_H_

#include <pthread.h>
#include <sys/time.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/process.h"

namespace detsim::internal::posix {

// What a thread has asked of the kernel's scheduler. The threads that it starts inherit it.
struct Scheduling {
  std::uint64_t processors = ~std::uint64_t{0};
  int policy = 0;
  int priority = 0;
  int niceness = 0;
};

// A simulated thread: a task, and the call that it is in. All of this is the harness's side.
class Thread {
 public:
  static constexpr Label kNap = "time slice";  // See Spin.

  // Null if there are too many. `parent` is null for one that the simulator starts.
  static Thread* Create(Process& process, std::size_t stack_bytes, Thread* parent = nullptr);

  static void* operator new(std::size_t size) { return AllocateForLayer(size); }
  static void operator delete(void* block) { FreeForLayer(block); }

  Thread(Process& its_process, int its_id, void* its_pointer)
      : process(its_process),
        layer(its_process.layer),
        engine(layer.engine),
        node(its_process.node),
        id(its_id),
        pointer(its_pointer) {}

  // Runs `body` as this thread in the current task, then the destructors of its thread-local data.
  // A detached thread is gone afterwards.
  void Run(absl::FunctionRef<void()> body);
  void Release();
  // "node/thread-1".
  std::string FullName() const { return Concat(node.name, "/", name.empty() ? "main" : name); }

  // ---- The present call

  // The call returns to `pc`. `frame` is on its stack, at a distance that depends only on the call.
  void BeginCall(const Label& its_name, const void* pc, const void* frame) {
    call = its_name;
    pc_ = pc;
    frame_ = static_cast<const char*>(frame);
    caller_ = nullptr;
    site_ = nullptr;
    has_waited_ = false;
    call_began = engine.scheduler.steps();
  }
  const void* return_address() const { return pc_; }
  // Whether `address`, on this thread's stack, is beyond all frames of the functions that it is in.
  bool HasLeft(const void* address) const;
  // Where the program's own code made it.
  const void* Caller();
  const Site& site();
  // Finding the place can take a walk up the stack, which only a reader needs.
  Location PlaceIfRecording() { return engine.tracer.recording() ? site().where : Location(); }
  const CallStack* Stack() { return StackFrom(layer.stacks); }
  const CallStack* StackIfRecording() {
    return engine.tracer.recording() ? StackFrom(layer.stacks_for_readers) : nullptr;
  }

  // Other processes have run meanwhile, so call this between a wait and a use of the program's
  // memory. The methods here do so themselves.
  void Resume() {
    layer.globals.Use(process.globals);
    layer.idle_turns = 0;
    engine.scheduler.WakeAll(layer.spinners);
  }
  IoResult Resume(IoResult result_of_wait) {
    Resume();
    return result_of_wait;
  }

  // Fails the run, at the call's place unless another is given.
  [[noreturn]] void Fail(std::string_view invariant, std::string_view message);
  [[noreturn]] void Fail(std::string_view invariant, std::string_view message,
                         std::string_view place);
  // `detail` is such as " with AF_PACKET".
  [[noreturn]] void Refuse(std::string_view detail = "");

  // ---- Steps

  // A place where another thread may run first.
  void Step(ObjectId object, bool writes = true);
  // The same before a call on `lock`, which must still exist afterwards.
  void StepAt(const LockRef& lock, ObjectId object);
  void Yield();
  // Counts work that takes no simulated time.
  void Spin(bool is_waiting);

  // These give false at the deadline. `kind` completes "waits for". A signal ends them early, and
  // the next of them runs its handler and returns at once, so the caller must loop.
  bool Wait(const char* kind, WaitList* list, Time deadline, TaskId holder = 0);
  bool WaitOnWord(const char* kind, const void* word, ObjectId object, Time deadline,
                  TaskId holder = 0);
  // Until the readiness of one of the node's descriptors may have changed.
  bool WaitForEvents(const char* kind, Time deadline) {
    return Wait(kind, &node.pollers, deadline);
  }
  // False if a signal has ended it early.
  bool SleepUntil(Time deadline);
  // In a spin loop: until another thread may have changed what it reads.
  void AwaitChange();

  // Oldest first.
  std::vector<TaskState*> WaitersOn(const void* word);
  void WakeAllOn(const void* word) {
    for (TaskState* waiter : WaitersOn(word)) engine.scheduler.Wake(*waiter);
  }

  // Identifies a lock by where it is if it is a global, and otherwise by the order of first use.
  // `number` is kept with the lock, and is 0 at first.
  ObjectId ObjectAt(const void* address, std::uint32_t& number);

  // Whether the search wants the present call to go wrong in this way, which it may. `what` names
  // the decision, and `words` begin its description.
  bool DecideInCall(Kind kind, const Label& what, const char* words);

  // ---- Cancellation

  // Runs `work` as a cancellation point. If the thread is cancelled at a step within, this gives
  // -ECANCELED, and the thread ends instead of returning from its call.
  IoResult Cancellable(absl::FunctionRef<IoResult()> work);
  void Cancel();
  // On the program's side, as each call returns.
  void ExitIfCancelled();

  // ---- Signals

  // Ends its present wait, if it is in one of those above.
  void Interrupt();
  // Whether that is how its last wait ended.
  bool was_interrupted() const { return was_interrupted_; }
  // Whether the present call has been in one.
  bool has_waited() const { return has_waited_; }

  // ---- Time

  // Call for each reading that the program is given. It then differs from the last by a microsecond
  // at least, as if the work between them had taken that long.
  void TickClock();
  Duration ReadClock(clockid_t clock) const;
  // In the signal handler of a trapped rdtsc.
  void ReadCycleCounter(ucontext_t& context);
  Time DeadlineIn(Duration timeout) const {
    return timeout > Duration() ? node.clock.Deadline(layer.ClockTime(), timeout)
                                : engine.scheduler.now();
  }
  // Null is no deadline.
  Time DeadlineIn(const timespec* timeout) const;
  Time DeadlineAt(clockid_t clock, const timespec* time) const;

  Process& process;
  Layer& layer;
  Engine& engine;
  Machine& node;
  const int id;
  void* const pointer;

  TaskId task_id = 0;
  Label call = "";
  std::uint64_t call_began = 0;  // The step.
  const SystemCall* system_call = nullptr;
  // Set while the C library does the waiting for a call, through a futex.
  struct Delegated {
    const char* kind;
    Label call;
    const void* pc;  // With `frame`, as for BeginCall.
    const void* frame;
    const void* lock;
    ObjectId object;
    bool is_cancellable;
  };
  const Delegated* delegated = nullptr;

  std::vector<HeldLock> held_locks;
  const CallStack* waiting_in =
      nullptr;  // While it is blocked. For a timed wait, only if recorded.
  Time blocked_at = 0;
  ThreadClocks clocks;

  std::string name;
  std::string given_name;  // By pthread_setname_np.
  std::span<char> stack;
  int children = 0;
  bool detached = false;
  bool finished = false;
  void* result = nullptr;
  std::vector<void*> specific;  // By pthread_key_t.
  ThreadSignals signals;
  Scheduling scheduling;
  int cancel_state = PTHREAD_CANCEL_ENABLE;
  int cancel_type = PTHREAD_CANCEL_DEFERRED;

 private:
  enum class Cancellation { kNone, kRequested, kDue, kUnderWay };
  struct Cancelled {};  // Thrown from a step to its cancellation point.

  bool Block(internal::Wait wait, TaskId holder);
  void ThrowIfCancelled() const;
  bool IsCancelledAsynchronously() const;
  void RefuseToWaitIfCancelled();
  // Within a call that goes on afterwards. False if none was due.
  bool HandleSignals();
  void UseProcessor(Duration time);
  std::span<const char> StackInUse() const;
  const CallStack* StackFrom(CallStacks& stacks);

  const void* pc_ = nullptr;
  const char* frame_ = nullptr;
  const void* caller_ = nullptr;
  const Site* site_ = nullptr;
  Cancellation cancellation_ = Cancellation::kNone;
  bool at_cancellation_point_ = false;
  bool is_blocked_ = false;
  bool was_interrupted_ = false;
  bool has_waited_ = false;
  Duration processor_time_{};
  int counter_reads_in_a_row_ = 0;
  int spins_ = 0;
  Time spun_at_ = 0;
};

// Saturates.
Duration ToDuration(const timespec& time);
timespec ToTimespec(Duration duration);
timespec ToTimespec(const timeval& time);
timeval ToTimeval(Duration duration);
bool IsValid(const timespec& time);
// As the kernel takes one: null, or valid and not negative.
bool IsValidTimeout(const timespec* time);

bool IsProcessorClock(clockid_t clock);
bool IsClock(clockid_t clock);

// On the program's side.
void DestroySpecificData(Thread& thread);

// Runs `work` on the harness's side, for a call of the program that returns to `pc`.
template <class Work>
auto Enter(const Label& name, const void* pc, const void* frame, Work work) {
  using Result = std::invoke_result_t<Work, Thread&>;
  Thread& thread = *current_thread;
  std::conditional_t<std::is_void_v<Result>, bool, Result> result = {};
  RunAsHarness([&] {
    thread.BeginCall(name, pc, frame);
    if constexpr (std::is_void_v<Result>) {
      work(thread);
    } else {
      result = work(thread);
    }
    thread.Resume();
  });
  thread.process.signals.Deliver(thread);
  thread.ExitIfCancelled();
  return static_cast<Result>(result);
}

template <class Work>
auto Enter(const Label& name, const void* pc, Work work) {
  return Enter(name, pc, __builtin_frame_address(0), work);
}

}  // namespace detsim::internal::posix

// Evaluates `simulated`, in which `thread` is the calling Thread, on the harness's side.
#define DETSIM_ENTER(name, simulated)                                 \
  ::detsim::internal::posix::Enter(                                   \
      #name, __builtin_return_address(0), __builtin_frame_address(0), \
      [&]([[maybe_unused]] ::detsim::internal::posix::Thread& thread) { return simulated; })

// The body of a function that replaces the C library's, for simulated threads only.
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` has its own.
#define DETSIM_INTERPOSE(name, arguments, simulated)                                  \
  (::detsim::internal::posix::current_thread == nullptr ? DETSIM_REAL(name) arguments \
                                                        : DETSIM_ENTER(name, simulated))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // DETSIM_POSIX_CORE_THREAD_H_
