#ifndef DETSIM_INTERNAL_TASKS_SCHEDULER_H_
#define DETSIM_INTERNAL_TASKS_SCHEDULER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "detsim/internal/controls.h"
#include "detsim/internal/tasks/event_queue.h"
#include "detsim/internal/tasks/node_state.h"
#include "detsim/internal/tasks/object_pool.h"
#include "detsim/internal/tasks/ready_queue.h"

namespace detsim::internal {

// Who a new task is. See Action for `path` and `role`.
struct TaskIdentity {
  std::uint64_t path;
  std::uint64_t role;
  std::string_view name;
};

// Runs tasks one at a time, and moves time on when none is ready.
//
// A task that stops running picks its successor itself and switches straight to it. Control goes
// back to the thread's own stack only for callbacks, checks and the end of a phase. Which of the
// two ways is taken never changes the run.
class Scheduler {
 public:
  // How the layers above take part in a run. Each is set by the part that needs it.
  struct Hooks {
    std::function<void(Scheduled& message)> deliver;
    // At each step of a task whose node has step_faults. May set its stall, or not return at all.
    std::function<void(TaskState& task)> fault_point;
    std::function<void()> after_step;  // On the thread's own stack.
    // Optional. As a task's wait or sleep runs out, before it is woken. May fail the run.
    std::function<void(const TaskState& task)> on_timeout;
    // Both optional, for a report of waits: further lines on a task, each after a newline, and what
    // follows the task's own place in the identity of the bug.
    std::function<std::string(const TaskState& task)> describe_task;
    std::function<std::string(const TaskState& task)> qualify_place;
    // Calls `work` as the harness, from a task whose code may run under a thread pointer of its
    // own.
    void (*as_harness)(absl::FunctionRef<void()> work) = [](auto work) { work(); };
    void (*after_running)() = [] {};  // As RunUntil returns to the test.
  };

  Scheduler(Tracer& tracer, const Controls& controls);

  Hooks& hooks() { return hooks_; }
  Tracer& tracer() const { return tracer_; }
  Time now() const { return now_; }
  std::uint64_t steps() const { return steps_; }
  bool idle() const { return ready_.empty(); }
  RunTraits& traits() { return traits_; }
  EventQueue& events() { return events_; }
  const ObjectPool<TaskState>& tasks() const { return tasks_; }

  // Null between tasks.
  TaskState* current() const { return current_; }
  // The current task, or one that stands for the test's own code and cannot block.
  TaskState& actor() { return current_ != nullptr ? *current_ : script_; }
  // The current task. Throws if there is none.
  TaskState& blocker() {
    if (current_ == nullptr) [[unlikely]]
      ThrowNotInTask();
    return *current_;
  }

  // The task that has overflowed its stack, if a fault at `address` means that. Like current(), it
  // is safe in a signal handler: neither looks at the pool, which may be growing.
  const TaskState* OwnerOfGuard(const void* address) const;

  std::size_t stack_bytes() const { return stack_bytes_; }
  void SetStackSize(std::size_t bytes);
  void SetStepLimit(std::uint64_t steps);

  // ---- Starting and ending tasks

  // A child of actor(). Null, with the run failed, if there are too many tasks.
  TaskState* Spawn(NodeState& node, std::string_view name, TaskBody body, Location where);
  // A task that has no parent, and whose name must stay valid. Null as for Spawn.
  TaskState* Start(NodeState& node, const TaskIdentity& identity, TaskBody body, Location where);

  // Null once it has ended.
  TaskState* Find(TaskId id) const {
    TaskState* const task = tasks_.Find(id);
    return task != nullptr && task->phase != TaskState::Phase::kEnded ? task : nullptr;
  }

  void Cancel(TaskState& task);

  // Drops the node's tasks, or all if it is null, without running any of their code. If the
  // current task is among them, the caller must go on to LeaveForGood.
  void Abandon(const NodeState* node);
  [[noreturn]] void LeaveForGood();

  // ---- Steps of the current task

  Wakeup Block(const Wait& wait);
  // A step at which the task need not stop. `verb` lets it share a site with the Block that it
  // would have made had its wait not been over already.
  void Pass(Verb verb, const Label& label, ObjectId object, Location where, bool writes = true);
  void Yield(const Label& label, Location where);

  // What would interrupt `task` now, or kSignalled.
  Wakeup InterruptionOf(const TaskState& task) const;

  // ---- Waking

  void Wake(TaskState& task, Wakeup why = Wakeup::kSignalled);
  void WakeAll(WaitList& list) {
    while (list.first() != nullptr) Wake(*list.first());
  }

  // Where to wait on a word of memory. The word itself is never read, since a crash can take it.
  WaitList& ListForWord(const void* word);
  void WakeWord(const void* word, bool all);

  // Call after setting or clearing NodeState::paused.
  void HoldTasksOf(NodeState& node);
  void ReleaseTasksOf(NodeState& node);

  // Calls `callback` between tasks, on the thread's own stack.
  void At(Time time, absl::AnyInvocable<void()> callback);
  Time last_callback_time() const { return last_callback_time_; }

  // Notes that a fault's effect lasts until `time` even if the cluster heals, and returns `time`.
  Time ExtendQuietTime(Time time);
  Time quiet_time() const { return fault_ends_.empty() ? 0 : *fault_ends_.rbegin(); }
  // Moves a delayed message or a stalled task up to `time`, and the quiet time with it.
  void Hasten(Scheduled& held, Time time);

  // Changes the rate of a node's clocks from now on. Its tasks' timers follow.
  void SetDrift(NodeState& node, std::int64_t parts_per_million);

  // ---- Failing: failures.cc

  bool failed() const { return failure_.has_value(); }
  const std::optional<Failure>& failure() const { return failure_; }
  // Ends the run at the current task's next step. `task` is the one at fault, by default that one.
  void Fail(std::string_view invariant, std::string_view message, std::string_view place,
            const TaskState* task = nullptr);
  // For the exception that is being handled, or for std::terminate if there is none.
  void FailOnException();
  // Nothing is left to happen, but a client has not returned.
  void FailOnStandstill();
  // Time goes on, but `task` seems to wait for good. `why` says by which measure.
  void FailOnStuckWait(const TaskState& task, std::string_view why);

  // ---- Tracing: events.cc

  // An event at the present step and time. It names `task` only if that is one of the node's.
  Event NewEvent(Event::Kind kind, const NodeState* node, const TaskState* task,
                 std::string_view label, std::string_view text, Location where) const;
  // Records an event of the current task, if events are wanted. Its text is `parts`, joined.
  template <class... Parts>
  void Note(Event::Kind kind, const NodeState* node, std::string_view label, Location where,
            const Parts&... parts) {
    if (!tracer_.wants_events()) return;
    tracer_.Record(NewEvent(kind, node, current_, label, Concat(parts...), where));
  }
  // Records a deviation and its event. Only while recording.
  void NoteDeviation(const Visit& visit, const NodeState& node, const Outcome& outcome,
                     std::string_view description, std::uint64_t other_task = 0);
  // The same in two halves, for one that takes effect later. There is no event until it does.
  struct DeferredDeviation {
    std::size_t index = 0;
    Kind kind = Kind::kPlain;
    std::string description;
    Location where;
  };
  DeferredDeviation DeferDeviation(const Visit& visit, const Outcome& outcome,
                                   std::string description);
  void NoteEffect(const DeferredDeviation& deviation, const NodeState& node, const TaskState* task);
  // Defers the deviation that has just set the task's stall, until that begins.
  void NoteStall(const TaskState& task, const Outcome& outcome, std::string description);

  // ---- Running

  // Runs until `done`, a failure, or nothing is left to do by `limit`, which is then the time
  // unless it is kEndOfTime. `done` is tested after each step if `watch`, else after Interrupt.
  void RunUntil(Time limit, bool watch, absl::FunctionRef<bool()> done);
  void Interrupt() { leave_tasks_ = true; }

 private:
  static constexpr std::uint64_t kDefaultStepLimit = 10'000'000;

  struct Callback : Scheduled {
    explicit Callback(absl::AnyInvocable<void()> its_call)
        : Scheduled(Type::kCallback), call(std::move(its_call)) {}
    absl::AnyInvocable<void()> call;
    std::list<Callback>::iterator self;
  };

  [[noreturn]] static void ThrowNotInTask();
  [[noreturn]] static void TaskMain(void* scheduler);
  void Retire(TaskState& task);

  void Enqueue(TaskState& task);
  void BeginStall(TaskState& task);
  void StepAside(TaskState& task, bool keep_place);
  void ChargeForSpinning();

  TaskState* NextTask();
  bool FireDueEvents();
  TaskState& PickTask();
  bool PassMilestone();
  void MakeCurrent(TaskState* task);
  void SwitchAway(TaskState& task);
  void OnResume(TaskState& task);
  bool RunDueCallback();

  // `task` has just begun to wait for another. A cycle is a deadlock even while timers still tick.
  void FailOnWaitCycle(const TaskState& task);
  void FailOnStepLimit(const TaskState& next);

  // Records an event of `task`, at the site where it stands, if events are wanted.
  void NoteOf(const TaskState& task, Event::Kind kind, std::string_view text = "");
  void NoteReorder(const TaskState& first, const TaskState& picked);

  Tracer& tracer_;
  Decider* const decider_;
  const ExceptionExplainer explain_exception_;
  const std::uint64_t break_at_;
  const bool watch_steps_;

  Time now_ = 0;
  Time limit_ = 0;
  std::uint64_t steps_ = 0;
  std::uint64_t milestone_ = 0;  // The next step count at which a checkpoint or the limit falls.
  std::uint64_t step_limit_ = kDefaultStepLimit;
  bool leave_tasks_ = false;
  std::uint32_t yields_ = 0;  // Since time last moved.
  Time spin_charge_ = 0;

  TaskState* current_ = nullptr;
  TaskState* on_stack_ = nullptr;    // Lags behind current_ until the switch is over.
  TaskState* last_ended_ = nullptr;  // Kept out of the pool while its stack may still be in use.
  ThreadState thread_ = {};
  Fiber thread_fiber_;
  ReadyQueue ready_;
  EventQueue events_;
  ObjectPool<TaskState> tasks_;
  std::size_t stack_bytes_;
  TaskState script_;
  std::vector<WaitList> word_lists_;
  std::list<Callback> callbacks_;
  Time last_callback_time_ = 0;
  Hooks hooks_;
  std::multiset<Time> fault_ends_;
  RunTraits traits_;
  std::optional<Failure> failure_;
  std::map<TaskId, DeferredDeviation> deferred_stalls_;  // Only while recording.
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_SCHEDULER_H_
