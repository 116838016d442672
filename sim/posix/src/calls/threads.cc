// Starting, cancelling and ending threads, in the POSIX and C11 forms.

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "abi/std_thread.h"
#include "calls/c11.h"
#include "core/modules.h"
#include "core/thread.h"
#include "detsim/internal/posix_program.h"

namespace detsim::internal::posix {
namespace {

constexpr std::size_t kThreadNameBytes = 16;

bool IsCode(const void* address) {
  const Module* const module = ModuleAt(address);
  return module != nullptr && Contains(module->code, address);
}

std::uint64_t RoleOfStart(const void* routine, void* argument) {
  const Module* const module = ModuleAt(routine);
  const bool is_std_thread = module != nullptr && module->name.starts_with("libstdc++");
  return StaticIdentity(is_std_thread ? CallableOfStdThread(argument, IsCode) : routine);
}

void* AsThreadResult(void* result) { return result; }
void* AsThreadResult(int result) {
  return reinterpret_cast<void*>(std::intptr_t{result});  // NOLINT(performance-no-int-to-ptr)
}

template <class Result>
int CreateThread(Thread& parent, pthread_t* handle, const pthread_attr_t* attributes,
                 Result (*start)(void*), void* argument) {
  constexpr std::size_t kLargestStack = std::size_t{1} << 30;
  Scheduler& scheduler = parent.engine.scheduler;
  int detach_state = PTHREAD_CREATE_JOINABLE;
  std::size_t stack_bytes = 0;
  if (attributes != nullptr) {
    pthread_attr_getdetachstate(attributes, &detach_state);
    pthread_attr_getstacksize(attributes, &stack_bytes);
  }
  stack_bytes = std::clamp(stack_bytes, scheduler.stack_bytes(), kLargestStack);
  Thread* const child = Thread::Create(parent.process, stack_bytes, &parent);
  if (child == nullptr) return EAGAIN;
  child->detached = detach_state == PTHREAD_CREATE_DETACHED;
  child->signals.mask = parent.signals.mask;
  child->given_name = parent.given_name;
  child->scheduling = parent.scheduling;
  child->name = Concat(parent.name.empty() ? "thread-" : parent.name + ".", ++parent.children);

  if (parent.process.races != nullptr) parent.process.races->Start(&parent, *child);

  const auto body = [child, start, argument] {
    // Through no capture, whose address on the harness's stack would be kept in a register.
    child->Run([&] {
      void* const result = AsThreadResult(start(argument));
      current_thread->result = result;
    });
  };
  TaskState* const task = scheduler.Spawn(parent.node, child->name, body, parent.site().where);
  if (task == nullptr) scheduler.LeaveForGood();
  task->role =
      Mix(RoleOf(parent.node.name), RoleOfStart(reinterpret_cast<const void*>(start), argument));
  child->task_id = task->id;
  *handle = reinterpret_cast<pthread_t>(child->pointer);
  parent.layer.WatchForSpinLoops();
  parent.Step(0);
  return 0;
}

Thread* FindThread(Thread& caller, pthread_t handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pthread_t is a thread pointer.
  const auto found = caller.layer.threads.find(reinterpret_cast<void*>(handle));
  return found != caller.layer.threads.end() ? found->second.get() : nullptr;
}

// A main thread that has called pthread_exit is finished, but its task stays to end the process.
void ReleaseOnceEnded(Thread& finished) {
  finished.detached = true;
  if (finished.engine.scheduler.Find(finished.task_id) == nullptr) finished.Release();
}

int JoinThread(Thread& thread, pthread_t handle, void** result, Time deadline = kEndOfTime) {
  Thread* joined = FindThread(thread, handle);
  if (joined == nullptr) return ESRCH;
  if (joined == &thread) return EDEADLK;
  if (joined->detached) return EINVAL;
  while (TaskState* const task = thread.engine.scheduler.Find(joined->task_id)) {
    if (joined->finished) break;
    if (deadline <= thread.engine.scheduler.now()) {
      thread.Yield();
      return deadline < 0 ? EBUSY : ETIMEDOUT;
    }
    const IoResult outcome = thread.Cancellable([&] {
      return thread.Wait("a thread in", &task->joiners, deadline, task->id) ? 0 : -ETIMEDOUT;
    });
    if (outcome < 0) return static_cast<int>(-outcome);
    joined = FindThread(thread, handle);
    if (joined == nullptr) return ESRCH;
  }
  if (thread.process.races != nullptr) thread.process.races->Join(thread, *joined);
  if (result != nullptr) *result = joined->result;
  ReleaseOnceEnded(*joined);
  return 0;
}

int JoinC11Thread(Thread& thread, thrd_t handle, int* result) {
  void* given = nullptr;
  const int error = JoinThread(thread, handle, &given);
  if (error == 0 && result != nullptr) *result = static_cast<int>(NumberOf(given));
  return AsC11Result(error);
}

int DetachThread(Thread& thread, pthread_t handle) {
  Thread* const detached = FindThread(thread, handle);
  if (detached == nullptr) return ESRCH;
  if (std::exchange(detached->detached, true)) return EINVAL;
  if (detached->finished) ReleaseOnceEnded(*detached);
  return 0;
}

int CancelThread(Thread& thread, pthread_t handle) {
  thread.Step(0);
  Thread* const target = FindThread(thread, handle);
  if (target == nullptr) return ESRCH;
  target->Cancel();
  return 0;
}

// Both of a thread's settings for cancellation are 0 or 1.
int ChangeSetting(int& setting, int value, int* old) {
  if (value != 0 && value != 1) return EINVAL;
  if (old != nullptr) *old = setting;
  setting = value;
  return 0;
}

int NameThread(Thread& thread, pthread_t handle, std::string_view name) {
  Thread* const named = FindThread(thread, handle);
  if (named == nullptr) return ESRCH;
  if (name.size() >= kThreadNameBytes) return ERANGE;
  named->given_name = name;
  return 0;
}

int GetThreadName(Thread& thread, pthread_t handle, char* name, std::size_t size) {
  const Thread* const named = FindThread(thread, handle);
  if (named == nullptr) return ESRCH;
  if (size < kThreadNameBytes) return ERANGE;
  name[named->given_name.copy(name, size)] = '\0';
  return 0;
}

int DescribeThread(Thread& thread, pthread_t handle, pthread_attr_t* attributes) {
  const Thread* described = nullptr;
  // A thread has no stack until it has run.
  while ((described = FindThread(thread, handle)) && described->stack.empty()) thread.Yield();
  if (described == nullptr) return ESRCH;
  pthread_attr_init(attributes);
  if (described->detached) pthread_attr_setdetachstate(attributes, PTHREAD_CREATE_DETACHED);
  return pthread_attr_setstack(attributes, described->stack.data(), described->stack.size());
}

void FinishAndAwaitOthers(Thread& main) {
  main.finished = true;
  main.engine.scheduler.WakeAll(main.engine.scheduler.current()->joiners);
  while (main.process.live_threads > 1) {
    main.Wait("the other threads in", &main.process.awaiting_threads, kEndOfTime);
  }
  if (main.process.races != nullptr) main.process.races->Acquire(main, RaceDetector::kEndedThreads);
}

}  // namespace

void RunMainAndExit(absl::FunctionRef<int()> main) {
  int status = EXIT_SUCCESS;
  if (!RunUnlessItExits([&] { status = main(); })) {
    DestroySpecificData(*current_thread);
    DETSIM_ENTER(pthread_exit, FinishAndAwaitOthers(thread));
  }
  std::exit(status);
}

extern "C" {

int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  return DETSIM_INTERPOSE(pthread_create, (handle, attributes, start, argument),
                          CreateThread(thread, handle, attributes, start, argument));
}

int pthread_join(pthread_t handle, void** result) {
  return DETSIM_INTERPOSE(pthread_join, (handle, result), JoinThread(thread, handle, result));
}

int pthread_tryjoin_np(pthread_t handle, void** result) noexcept {
  return DETSIM_INTERPOSE(pthread_tryjoin_np, (handle, result),
                          JoinThread(thread, handle, result, /*deadline=*/-1));
}

int pthread_timedjoin_np(pthread_t handle, void** result, const timespec* time) {
  return DETSIM_INTERPOSE(
      pthread_timedjoin_np, (handle, result, time),
      JoinThread(thread, handle, result, thread.DeadlineAt(CLOCK_REALTIME, time)));
}

int pthread_clockjoin_np(pthread_t handle, void** result, clockid_t clock, const timespec* time) {
  return DETSIM_INTERPOSE(pthread_clockjoin_np, (handle, result, clock, time),
                          JoinThread(thread, handle, result, thread.DeadlineAt(clock, time)));
}

int pthread_detach(pthread_t handle) noexcept {
  return DETSIM_INTERPOSE(pthread_detach, (handle), DetachThread(thread, handle));
}

void pthread_exit(void* result) {
  if (current_thread != nullptr) {
    current_thread->result = result;
    current_thread->cancel_state = PTHREAD_CANCEL_DISABLE;
  }
  DETSIM_REAL(pthread_exit)(result);
  __builtin_trap();
}

int pthread_cancel(pthread_t handle) {
  return DETSIM_INTERPOSE(pthread_cancel, (handle), CancelThread(thread, handle));
}

void pthread_testcancel() {
  DETSIM_INTERPOSE(pthread_testcancel, (),
                   static_cast<void>(thread.Cancellable([&] { return thread.Step(0), 0; })));
}

int pthread_setcancelstate(int state, int* old) {
  if (current_thread == nullptr) return DETSIM_REAL(pthread_setcancelstate)(state, old);
  return ChangeSetting(current_thread->cancel_state, state, old);
}

int pthread_setcanceltype(int type, int* old) {
  if (current_thread == nullptr) return DETSIM_REAL(pthread_setcanceltype)(type, old);
  return ChangeSetting(current_thread->cancel_type, type, old);
}

int pthread_setname_np(pthread_t handle, const char* name) noexcept {
  return DETSIM_INTERPOSE(pthread_setname_np, (handle, name), NameThread(thread, handle, name));
}

int pthread_getname_np(pthread_t handle, char* name, std::size_t size) noexcept {
  return DETSIM_INTERPOSE(pthread_getname_np, (handle, name, size),
                          GetThreadName(thread, handle, name, size));
}

int pthread_getattr_np(pthread_t handle, pthread_attr_t* attributes) noexcept {
  return DETSIM_INTERPOSE(pthread_getattr_np, (handle, attributes),
                          DescribeThread(thread, handle, attributes));
}

int thrd_create(thrd_t* handle, thrd_start_t start, void* argument) {
  return DETSIM_INTERPOSE(thrd_create, (handle, start, argument),
                          AsC11Result(CreateThread(thread, handle, nullptr, start, argument)));
}

int thrd_join(thrd_t handle, int* result) {
  return DETSIM_INTERPOSE(thrd_join, (handle, result), JoinC11Thread(thread, handle, result));
}

int thrd_detach(thrd_t handle) { return AsC11Result(pthread_detach(handle)); }

void thrd_exit(int result) { pthread_exit(AsThreadResult(result)); }

}  // extern "C"

}  // namespace detsim::internal::posix
