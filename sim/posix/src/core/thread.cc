#include "core/thread.h"

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <tuple>
#include <utility>

#include "core/cycle_counter.h"
#include "core/modules.h"
#include "core/timeouts.h"

namespace detsim::internal::posix {
namespace {

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

}  // namespace

Thread* Thread::Create(Process& process, std::size_t stack_bytes, Thread* parent) {
  Layer& layer = process.layer;
  const std::span<char> stack = layer.program_stacks.Take(stack_bytes);
  if (stack.empty()) return nullptr;
  const int id = ++layer.last_id;
  void* pointer = nullptr;
  if (parent == nullptr) {
    pointer = layer.storage.Take(id, nullptr);
  } else {
    const auto [call, pc, frame] = std::tuple(parent->call, parent->pc_, parent->frame_);
    pointer = layer.storage.Take(id, parent->pointer);
    parent->BeginCall(call, pc, frame);  // It may have made others, as to wait for the loader.
  }
  if (pointer == nullptr) return layer.program_stacks.Give(stack), nullptr;
  ++process.live_threads;
  Thread* const thread =
      (layer.threads[pointer] = std::make_unique<Thread>(process, id, pointer)).get();
  thread->stack = stack;
  SetProgramStack(pointer, stack.data() + stack.size());
  process.signals.AddThread(*thread);
  return thread;
}

void Thread::Run(absl::FunctionRef<void()> body) {
  engine.scheduler.current()->fiber.AddGuard(ProgramStacks::GuardOf(stack));
  task_id = engine.scheduler.current()->id;
  process.lock_lives.AddStack(*this);
  Resume();
  RunAsProgram(pointer, [&] {
    current_thread = this;
    ThreadStorage::BeginThread();
    RunUnlessItExits([&] {
      process.signals.Deliver(*this);
      body();
    });
    cancel_state = PTHREAD_CANCEL_DISABLE;
    ThreadStorage::DestroyThreadLocals();
    DestroySpecificData(*this);
  });
  finished = true;
  process.signals.RemoveThread(*this);
  process.lock_lives.EndStack(*this);
  for (const HeldLock& held : held_locks) WakeAllOn(held.address);  // It may be robust.
  std::ranges::copy(std::exchange(held_locks, {}), std::back_inserter(process.abandoned_locks));
  if (process.races != nullptr) process.races->Finish(*this);
  --process.live_threads;
  engine.scheduler.WakeAll(process.awaiting_threads);
  if (detached) Release();
}

void Thread::Release() {
  layer.storage.Give(pointer);
  layer.program_stacks.Give(stack);
  const auto self = layer.threads.extract(pointer);
}

// Empty if the program has switched to a stack of its own.
std::span<const char> Thread::StackInUse() const {
  return {frame_, Contains(stack, frame_) ? stack.data() + stack.size() : frame_};
}

bool Thread::HasLeft(const void* address) const {
  return Contains(stack, frame_) && NumberOf(address) < NumberOf(frame_);
}

const void* Thread::Caller() {
  if (caller_ == nullptr) caller_ = layer.callers.Find(pc_, StackInUse());
  return caller_;
}

const CallStack* Thread::StackFrom(CallStacks& stacks) {
  const std::span<const char> memory = StackInUse();
  if (memory.empty()) return stacks.Take(nullptr, Caller(), memory);
  return stacks.Take(call.text().data(), pc_, memory);
}

const Site& Thread::site() {
  if (site_ == nullptr) site_ = &layer.SiteOf(call, Caller());
  return *site_;
}

void Thread::Fail(std::string_view invariant, std::string_view message) {
  Fail(invariant, message, PlaceOf(site().where));
}

void Thread::Fail(std::string_view invariant, std::string_view message, std::string_view place) {
  engine.scheduler.Fail(invariant, message, place);
  engine.scheduler.LeaveForGood();
}

void Thread::Refuse(std::string_view detail) {
  Fail("unsupported-call",
       Concat(FullNameOf(engine.scheduler.actor()), " called ", call.text(), detail, " from ",
              PlaceOf(site().where), ", which is not simulated and would reach the real machine"));
}

void Thread::Step(ObjectId object, bool writes) {
  Spin(/*is_waiting=*/false);
  engine.scheduler.Pass(Verb::kPass, site().label, object, site().where, writes);
  Resume();
  ThrowIfCancelled();
}

void Thread::StepAt(const LockRef& lock, ObjectId object) {
  Step(object);
  CheckLock(*this, lock);
}

void Thread::Yield() {
  Spin(/*is_waiting=*/true);
  engine.scheduler.Yield(site().label, site().where);
  Resume();
  ThrowIfCancelled();
}

// Time moves only when no task is ready, so a thread that spins until another acts would starve it.
// Such a thread takes naps instead. They grow to a millisecond, which is about what the work
// between two would cost, and for a thread that only yields or reads the clock, in the end to a
// minute.
void Thread::Spin(bool is_waiting) {
  constexpr int kSpinsPerNap = 256;
  constexpr int kWaitingWeight = 8;
  constexpr int kShortNaps = 512;
  if (IsInLoader(pc_)) return;  // It holds locks that starting a process needs.
  const Time now = engine.scheduler.now();
  if (now > layer.naps_until && now != spun_at_) spins_ = layer.naps = layer.waiting_naps = 0;
  spun_at_ = now;
  spins_ += is_waiting ? kWaitingWeight : 1;
  if (spins_ < kSpinsPerNap) return;
  spins_ = 0;
  // Counted apart, or one reading of the clock after much work would take a minute.
  const int long_naps = is_waiting ? layer.waiting_naps++ - kShortNaps : 0;
  const int doublings = std::min(layer.naps++, 10) + std::clamp(long_naps / 16, 0, 16);
  const Time end = Later(now, Time{1000} << doublings);
  layer.naps_until = std::max(layer.naps_until, end);
  Block({.kind = nullptr, .label = kNap, .where = site().where, .deadline = end}, 0);
  UseProcessor(Duration(engine.scheduler.now() - now));
}

bool Thread::Block(internal::Wait wait, TaskId holder) {
  RefuseToWaitIfCancelled();
  const std::atomic<TaskId> awaited = holder;
  // A wait with a deadline is no part of a deadlock.
  if (holder != 0 && wait.deadline >= kEndOfTime) wait.holder = &awaited;
  wait.interruptible = at_cancellation_point_;
  blocked_at = engine.scheduler.now();
  const bool is_timed =
      wait.kind != nullptr && wait.deadline < kEndOfTime && wait.deadline > blocked_at;
  if (is_timed) {
    CountTimedWait(*this, /*ran_out=*/false);
    if (DecideOnTimeout(*this, wait.deadline)) wait.list = nullptr;
  }
  waiting_in = wait.deadline >= kEndOfTime ? Stack() : StackIfRecording();
  is_blocked_ = true;
  was_interrupted_ = false;
  const Wakeup wakeup = engine.scheduler.Block(wait);
  is_blocked_ = false;
  waiting_in = nullptr;
  Resume();
  if (is_timed && wakeup == Wakeup::kTimedOut) CountTimedWait(*this, /*ran_out=*/true);
  if (wakeup == Wakeup::kCancelled) ThrowIfCancelled();
  return wakeup != Wakeup::kTimedOut;
}

bool Thread::Wait(const char* kind, WaitList* list, Time deadline, TaskId holder) {
  if (HandleSignals()) return true;
  has_waited_ = true;
  return Block(
      {.kind = kind, .label = call, .where = site().where, .list = list, .deadline = deadline},
      holder);
}

bool Thread::WaitOnWord(const char* kind, const void* word, ObjectId object, Time deadline,
                        TaskId holder) {
  if (HandleSignals()) return true;
  has_waited_ = true;
  return Block({.kind = kind,
                .label = call,
                .where = site().where,
                .list = &engine.scheduler.ListForWord(word),
                .deadline = deadline,
                .object = object,
                .word = word},
               holder);
}

bool Thread::SleepUntil(Time deadline) {
  if (deadline <= engine.scheduler.now()) return Yield(), true;
  has_waited_ = true;
  Block({.kind = nullptr, .label = site().label, .where = site().where, .deadline = deadline}, 0);
  return !was_interrupted_;
}

// Any thread that resumes wakes the spinners. One of them that only makes another turn does so too,
// since its loop may store something, but not for ever: they would keep each other busy.
void Thread::AwaitChange() {
  constexpr int kMaxIdleTurns = 2;
  RefuseToWaitIfCancelled();
  if (++layer.idle_turns <= kMaxIdleTurns) engine.scheduler.WakeAll(layer.spinners);
  if (HandleSignals()) return;
  is_blocked_ = true;
  blocked_at = engine.scheduler.now();
  waiting_in = Stack();
  engine.scheduler.Block({.kind = "a change to memory in",
                          .label = call,
                          .where = site().where,
                          .list = &layer.spinners,
                          .interruptible = false});
  is_blocked_ = false;
  waiting_in = nullptr;
  layer.globals.Use(process.globals);
  HandleSignals();
}

void Thread::Interrupt() {
  TaskState* const task = is_blocked_ ? engine.scheduler.Find(task_id) : nullptr;
  if (task == nullptr || task->phase != TaskState::Phase::kWaiting) return;
  was_interrupted_ = true;
  engine.scheduler.Wake(*task);
}

// The handler's calls are made in the middle of this one.
bool Thread::HandleSignals() {
  if (process.signals.DueFor(*this) == 0) return false;
  site();
  bool& ends_waits = engine.scheduler.current()->cancelled;
  auto present = std::tie(call, call_began, pc_, frame_, caller_, site_, system_call,
                          at_cancellation_point_, ends_waits);
  const std::tuple saved(call, call_began, pc_, frame_, caller_, site_, system_call,
                         at_cancellation_point_, ends_waits);
  at_cancellation_point_ = ends_waits = false;
  Resume();
  RunAsProgram(pointer, [&] { process.signals.Deliver(*this); });
  present = saved;
  ends_waits = at_cancellation_point_ && cancellation_ == Cancellation::kRequested;
  return true;
}

IoResult Thread::Cancellable(absl::FunctionRef<IoResult()> work) {
  if (cancel_state == PTHREAD_CANCEL_DISABLE || cancellation_ == Cancellation::kUnderWay) {
    return work();
  }
  // The task's own flag ends the waits that the simulator makes for the call.
  bool& ends_waits = engine.scheduler.current()->cancelled;
  ends_waits = cancellation_ == Cancellation::kRequested;
  at_cancellation_point_ = true;
  IoResult outcome = 0;
  try {
    outcome = work();
  } catch (const Cancelled&) {
    outcome = -ECANCELED;
  }
  ends_waits = at_cancellation_point_ = false;
  if (outcome == -ECANCELED && cancellation_ == Cancellation::kRequested) {
    cancellation_ = Cancellation::kDue;
  }
  return outcome;
}

void Thread::Cancel() {
  if (cancellation_ != Cancellation::kNone) return;
  cancellation_ = Cancellation::kRequested;
  TaskState* const task = engine.scheduler.Find(task_id);
  if (task != nullptr && at_cancellation_point_) engine.scheduler.Cancel(*task);
  if (!at_cancellation_point_ && IsCancelledAsynchronously()) Interrupt();
}

bool Thread::IsCancelledAsynchronously() const {
  return cancellation_ == Cancellation::kRequested && cancel_type == PTHREAD_CANCEL_ASYNCHRONOUS &&
         cancel_state == PTHREAD_CANCEL_ENABLE;
}

// Asynchronous cancellation may be late, so it too waits for a cancellation point. But the thread
// might never come to one.
void Thread::RefuseToWaitIfCancelled() {
  if (at_cancellation_point_ || !IsCancelledAsynchronously()) return;
  Fail("unsupported-call",
       Concat(FullName(), " was cancelled asynchronously in '", call.text(), "' at ",
              PlaceOf(site().where), ". That is simulated only at a cancellation point"));
}

void Thread::ThrowIfCancelled() const {
  if (at_cancellation_point_ && cancellation_ == Cancellation::kRequested) throw Cancelled();
}

void Thread::ExitIfCancelled() {
  if (cancellation_ != Cancellation::kDue) return;
  cancellation_ = Cancellation::kUnderWay;
  delegated = nullptr;
  pthread_exit(PTHREAD_CANCELED);
}

std::vector<TaskState*> Thread::WaitersOn(const void* word) {
  std::vector<TaskState*> waiters;
  for (TaskState* task = engine.scheduler.ListForWord(word).first(); task != nullptr;
       task = task->next) {
    if (task->wait->word != word) continue;
    if (task->node == &node || !layer.globals.Contains(word)) waiters.push_back(task);
  }
  return waiters;
}

ObjectId Thread::ObjectAt(const void* address, std::uint32_t& number) {
  if (number == 0) {
    const std::uint64_t identity = StaticIdentity(address);
    number = identity != 0 ? static_cast<std::uint32_t>(identity) | 1U << 31 : ++process.objects;
  }
  return Mix(node.name_hash, number);
}

bool Thread::DecideInCall(Kind kind, const Label& what, const char* words) {
  if (!engine.injector.deciding()) return false;
  const Site& own = layer.SiteOf(what, Caller());
  const Visit visit = engine.scheduler.actor().PassBy(Verb::kChoose, own.label, own.where);
  const auto describe = [&](const Outcome& /*outcome*/) {
    return Concat(words, "  ", FullName(), " at ", DescribeSite(visit));
  };
  return engine.injector.Decide(visit, node, SetOf(kind), {}, describe).kind == kind;
}

void Thread::UseProcessor(Duration time) {
  processor_time_ += time;
  process.processor_time += time;
}

void Thread::TickClock() {
  constexpr Time kTick = 1000;
  layer.last_reading = std::max(engine.scheduler.now(), layer.last_reading + kTick);
  UseProcessor(Duration(kTick));
}

Duration Thread::ReadClock(clockid_t clock) const {
  const Time now = layer.ClockTime();
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI:
      return node.clock.Wall(now).time_since_epoch();
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM:
      return node.clock.Monotonic(now).time_since_epoch();
    case CLOCK_THREAD_CPUTIME_ID:
      return processor_time_;
    default:
      break;
  }
  // pthread_getcpuclockid makes a clock from a thread's id in this way.
  constexpr int kOfThread = 4;
  if (clock >= 0 || (clock & kOfThread) == 0) return process.processor_time;
  const auto found = process.signals.threads().find(~(clock >> 3));
  return found != process.signals.threads().end() ? found->second->processor_time_
                                                  : processor_time_;
}

void Thread::ReadCycleCounter(ucontext_t& context) {
  constexpr Label kCounterRead = "rdtsc";
  constexpr int kReadsOfAWait = 64;
  counter_reads_in_a_row_ =
      call == kCounterRead || call == Label("sched_yield") ? counter_reads_in_a_row_ + 1 : 0;
  call = kCounterRead;
  TickClock();
  CompleteCycleCounterRead(context, ReadClock(CLOCK_MONOTONIC).count());
  // A loop that waits for the counter must let time pass.
  if (counter_reads_in_a_row_ >= kReadsOfAWait) YieldAfterSignal(context);
}

Time Thread::DeadlineIn(const timespec* timeout) const {
  return timeout != nullptr ? DeadlineIn(ToDuration(*timeout)) : kEndOfTime;
}

Time Thread::DeadlineAt(clockid_t clock, const timespec* time) const {
  if (time == nullptr || ToDuration(*time) == kForever) return kEndOfTime;
  return DeadlineIn(ToDuration(*time) - ReadClock(clock));
}

Duration ToDuration(const timespec& time) {
  if (time.tv_sec >= kEndOfTime / kNanosPerSecond) return kForever;
  return Duration(time.tv_sec < 0 ? 0 : time.tv_sec * kNanosPerSecond + time.tv_nsec);
}

timespec ToTimespec(Duration duration) {
  return {duration.count() / kNanosPerSecond, duration.count() % kNanosPerSecond};
}

timespec ToTimespec(const timeval& time) {
  return {time.tv_sec, std::clamp<std::int64_t>(time.tv_usec, -1, kNanosPerSecond) * 1000};
}

timeval ToTimeval(Duration duration) {
  const timespec time = ToTimespec(duration);
  return {time.tv_sec, time.tv_nsec / 1000};
}

bool IsValid(const timespec& time) { return time.tv_nsec >= 0 && time.tv_nsec < kNanosPerSecond; }

bool IsValidTimeout(const timespec* time) {
  return time == nullptr || (time->tv_sec >= 0 && IsValid(*time));
}

bool IsProcessorClock(clockid_t clock) {
  return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

// Of the negative ids, these are for devices and for nothing.
bool IsClock(clockid_t clock) {
  return clock < 0 ? (clock & 3) != 3 : clock <= CLOCK_BOOTTIME_ALARM || clock == CLOCK_TAI;
}

}  // namespace detsim::internal::posix
