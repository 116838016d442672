#include "core/thread.h"

#include <algorithm>

#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

}  // namespace

Thread* Thread::Create(Process& process) {
  Layer& layer = process.layer;
  void* const pointer = layer.storage.Take(++layer.last_id);
  if (pointer == nullptr) return nullptr;
  ++process.live_threads;
  return (layer.threads[pointer] = std::make_unique<Thread>(process, layer.last_id, pointer)).get();
}

void Thread::Run(absl::FunctionRef<void()> body) {
  task_id = world.scheduler.current()->id;
  Resume();
  RunAsProgram(pointer, [&] {
    current_thread = this;
    ThreadStorage::BeginThread();
    body();
    ThreadStorage::DestroyThreadLocals();
    DestroySpecificData(*this);
  });
  finished = true;
  --process.live_threads;
  world.scheduler.WakeAll(process.awaiting_threads);
  if (detached) Release();
}

void Thread::Release() {
  layer.storage.Give(pointer);
  const auto self = layer.threads.extract(pointer);
}

const Site& Thread::site() {
  if (site_ == nullptr) site_ = &layer.SiteOf(call, ProgramsCall(pc_));
  return *site_;
}

void Thread::Fail(std::string_view invariant, std::string_view message) {
  world.checks.Fail(invariant, message, PlaceOf(site().where));
  world.scheduler.LeaveForGood();
}

void Thread::Refuse(std::string_view detail) {
  Fail("unsupported-call",
       Concat(FullNameOf(world.scheduler.actor()), " called ", call.text(), detail, " from ",
              PlaceOf(site().where), ", which is not simulated and would reach the real machine"));
}

void Thread::Step(ObjectId object, bool writes) {
  Spin(/*is_waiting=*/false);
  world.scheduler.Pass(Verb::kPass, site().label, object, site().where, writes);
  Resume();
}

void Thread::Yield() {
  Spin(/*is_waiting=*/true);
  world.scheduler.Yield(site().label, site().where);
  Resume();
}

// Time moves only when no task is ready, so a thread that spins until another acts would starve it.
// Such a thread takes naps instead. They grow to a millisecond, which is about what the work
// between two would cost, and for a thread that only yields or reads the clock, in the end to a
// minute.
void Thread::Spin(bool is_waiting) {
  constexpr int kSpinsPerNap = 256;
  constexpr int kWaitingWeight = 8;
  constexpr int kShortNaps = 512;
  const Time now = world.scheduler.now();
  if (now > layer.naps_until && now != spun_at_) spins_ = layer.naps = 0;
  spun_at_ = now;
  spins_ += is_waiting ? kWaitingWeight : 1;
  if (spins_ < kSpinsPerNap) return;
  spins_ = 0;
  const int naps = layer.naps++;
  const int doublings =
      std::min(naps, 10) + (is_waiting ? std::clamp((naps - kShortNaps) / 16, 0, 16) : 0);
  const Time end = Later(now, Time{1000} << doublings);
  layer.naps_until = std::max(layer.naps_until, end);
  Block({.kind = nullptr, .label = "time slice", .where = site().where, .deadline = end}, 0);
}

bool Thread::Block(internal::Wait wait, TaskId holder) {
  const std::atomic<TaskId> awaited = holder;
  // A wait with a deadline is no part of a deadlock.
  if (holder != 0 && wait.deadline >= kEndOfTime) wait.holder = &awaited;
  wait.interruptible = false;
  const Wakeup wakeup = world.scheduler.Block(wait);
  Resume();
  return wakeup != Wakeup::kTimedOut;
}

bool Thread::Wait(const char* kind, WaitList* list, Time deadline, TaskId holder) {
  return Block(
      {.kind = kind, .label = call, .where = site().where, .list = list, .deadline = deadline},
      holder);
}

bool Thread::WaitOnWord(const char* kind, const void* word, ObjectId object, Time deadline,
                        TaskId holder) {
  return Block({.kind = kind,
                .label = call,
                .where = site().where,
                .list = &world.scheduler.ListForWord(word),
                .deadline = deadline,
                .object = object,
                .word = word},
               holder);
}

void Thread::SleepUntil(Time deadline) {
  if (deadline <= world.scheduler.now()) return Yield();
  Block({.kind = nullptr, .label = site().label, .where = site().where, .deadline = deadline}, 0);
}

std::vector<TaskState*> Thread::WaitersOn(const void* word) {
  std::vector<TaskState*> waiters;
  for (TaskState* task = world.scheduler.ListForWord(word).first(); task != nullptr;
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

Duration Thread::ReadClock(clockid_t clock) const {
  const Time now = world.scheduler.now();
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
      return node.clock.Wall(now).time_since_epoch();
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_BOOTTIME:
      return node.clock.Monotonic(now).time_since_epoch();
    default:  // CPU time.
      return Duration(now);
  }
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

bool IsValid(const timespec& time) { return time.tv_nsec >= 0 && time.tv_nsec < kNanosPerSecond; }

}  // namespace detsim::internal::posix
