// Starting and ending threads, and their keyed data.

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <typeinfo>

#include "core/modules.h"
#include "core/thread.h"
#include "detsim/internal/posix_program.h"

// What pthread_cleanup_push is made of in C. The header hides them from C++.
extern "C" {
void __pthread_register_cancel(__pthread_unwind_buf_t* buffer);
void __pthread_unregister_cancel(__pthread_unwind_buf_t* buffer);
}

namespace detsim::internal::posix {
namespace {

using StartRoutine = void* (*)(void*);
using KeyDestructor = void (*)(void*);

// Keys belong to the C library, and so to all nodes and the harness.
std::array<std::atomic<KeyDestructor>, PTHREAD_KEYS_MAX> key_destructors;

// False if `body` called pthread_exit, which unwinds to here.
bool RunUnlessItExits(absl::FunctionRef<void()> body) {
  __pthread_unwind_buf_t buffer;
  if (__sigsetjmp_cancel(buffer.__cancel_jmp_buf, 0) != 0) {
    __pthread_unregister_cancel(&buffer);
    return false;
  }
  __pthread_register_cancel(&buffer);
  body();
  __pthread_unregister_cancel(&buffer);
  return true;
}

bool IsCode(const char* address) {
  const Module* const module = ModuleAt(address);
  return module != nullptr && address >= module->code.data() &&
         address < module->code.data() + module->code.size();
}

// Every std::thread has the same start routine. Its argument is an object whose type tells a lambda
// or a function object, and which otherwise holds a pointer to the function.
std::uint64_t RoleOfStart(StartRoutine start, void* argument) {
  const void* const routine = reinterpret_cast<const void*>(start);
  const Module* const module = ModuleAt(routine);
  if (module == nullptr || !module->name.starts_with("libstdc++")) return StaticIdentity(routine);
  const auto* const words = static_cast<const char* const*>(argument);
  const std::thread::_State& state = *static_cast<std::thread::_State*>(argument);
  if (std::strstr(typeid(state).name(), "_InvokerISt5tupleIJPF") != nullptr) {
    const auto* const end = words + malloc_usable_size(argument) / sizeof(void*);
    const auto* const function = std::find_if(words + 1, end, IsCode);
    if (function != end) return StaticIdentity(*function);
  }
  return StaticIdentity(words[0]);
}

int CreateThread(Thread& parent, pthread_t* handle, const pthread_attr_t* attributes,
                 StartRoutine start, void* argument) {
  constexpr std::size_t kLargestStack = std::size_t{1} << 30;
  Scheduler& scheduler = parent.world.scheduler;
  Thread* const child = Thread::Create(parent.process);
  if (child == nullptr) return EAGAIN;
  int detach_state = PTHREAD_CREATE_JOINABLE;
  std::size_t stack_bytes = 0;
  if (attributes != nullptr) {
    pthread_attr_getdetachstate(attributes, &detach_state);
    pthread_attr_getstacksize(attributes, &stack_bytes);
  }
  child->detached = detach_state == PTHREAD_CREATE_DETACHED;
  child->signal_mask = parent.signal_mask;
  child->name = Concat(parent.name.empty() ? "thread-" : parent.name + ".", ++parent.children);

  const std::size_t usual_bytes = scheduler.stack_bytes();
  scheduler.SetStackSize(std::clamp(stack_bytes, usual_bytes, kLargestStack));
  const auto body = [child, start, argument] {
    child->Run([&] { RunUnlessItExits([&] { child->result = start(argument); }); });
  };
  TaskState* const task = scheduler.Spawn(parent.node, child->name, body, parent.site().where);
  scheduler.SetStackSize(usual_bytes);
  if (task == nullptr) scheduler.LeaveForGood();
  task->role = Mix(RoleOf(parent.node.name), RoleOfStart(start, argument));
  child->task_id = task->id;
  *handle = reinterpret_cast<pthread_t>(child->pointer);
  parent.Step(0);
  return 0;
}

Thread* FindThread(Thread& caller, pthread_t handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pthread_t is a thread pointer.
  const auto found = caller.layer.threads.find(reinterpret_cast<void*>(handle));
  return found != caller.layer.threads.end() ? found->second.get() : nullptr;
}

int JoinThread(Thread& thread, pthread_t handle, void** result, Time deadline, int timeout_error) {
  Thread* joined = FindThread(thread, handle);
  if (joined == nullptr) return ESRCH;
  if (joined == &thread) return EDEADLK;
  if (joined->detached) return EINVAL;
  if (TaskState* const task = thread.world.scheduler.Find(joined->task_id); task != nullptr) {
    if (deadline <= thread.world.scheduler.now()) {
      thread.Yield();
      return timeout_error;
    }
    if (!thread.Wait("a thread in", &task->joiners, deadline, task->id)) return timeout_error;
    joined = FindThread(thread, handle);
    if (joined == nullptr) return ESRCH;
  }
  if (result != nullptr) *result = joined->result;
  joined->Release();
  return 0;
}

int DetachThread(Thread& thread, pthread_t handle) {
  Thread* const detached = FindThread(thread, handle);
  if (detached == nullptr) return ESRCH;
  if (std::exchange(detached->detached, true)) return EINVAL;
  if (detached->finished) detached->Release();
  return 0;
}

int SetSpecific(Thread& thread, pthread_key_t key, const void* value) {
  if (key >= PTHREAD_KEYS_MAX) return EINVAL;
  if (key >= thread.specific.size()) thread.specific.resize(key + 1);
  thread.specific[key] = const_cast<void*>(value);
  return 0;
}

// The key's number may be handed out again.
int ForgetKey(Thread& thread, pthread_key_t key) {
  for (const auto& [pointer, other] : thread.layer.threads) {
    if (key < other->specific.size()) other->specific[key] = nullptr;
  }
  return pthread_key_delete(key);
}

bool AwaitOtherThreads(Thread& thread) {
  while (thread.process.live_threads > 1) {
    thread.Wait("the other threads in", &thread.process.awaiting_threads, kEndOfTime);
  }
  return true;
}

}  // namespace

void DestroySpecificData(Thread& thread) {
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round) {
    for (std::size_t key = 0; key < thread.specific.size(); ++key) {
      const KeyDestructor destroy = key_destructors[key];
      if (destroy == nullptr || thread.specific[key] == nullptr) continue;
      destroy(std::exchange(thread.specific[key], nullptr));
    }
  }
}

void RunMainAndExit(absl::FunctionRef<int()> main) {
  int status = EXIT_SUCCESS;
  if (!RunUnlessItExits([&] { status = main(); })) {
    DestroySpecificData(*current_thread);
    DETSIM_ENTER(pthread_exit, AwaitOtherThreads(thread));
  }
  std::exit(status);
}

extern "C" {

int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, StartRoutine start,
                   void* argument) noexcept {
  return DETSIM_INTERPOSE(pthread_create, (handle, attributes, start, argument),
                          CreateThread(thread, handle, attributes, start, argument));
}

int pthread_join(pthread_t handle, void** result) {
  return DETSIM_INTERPOSE(pthread_join, (handle, result),
                          JoinThread(thread, handle, result, kEndOfTime, 0));
}

int pthread_tryjoin_np(pthread_t handle, void** result) noexcept {
  return DETSIM_INTERPOSE(pthread_tryjoin_np, (handle, result),
                          JoinThread(thread, handle, result, 0, EBUSY));
}

int pthread_timedjoin_np(pthread_t handle, void** result, const timespec* time) {
  return DETSIM_INTERPOSE(
      pthread_timedjoin_np, (handle, result, time),
      JoinThread(thread, handle, result, thread.DeadlineAt(CLOCK_REALTIME, time), ETIMEDOUT));
}

int pthread_detach(pthread_t handle) noexcept {
  return DETSIM_INTERPOSE(pthread_detach, (handle), DetachThread(thread, handle));
}

void pthread_exit(void* result) {
  if (current_thread != nullptr) current_thread->result = result;
  DETSIM_REAL(pthread_exit)(result);
  __builtin_trap();
}

int pthread_cancel(pthread_t handle) {
  return DETSIM_INTERPOSE(pthread_cancel, (handle), (thread.Refuse(), 0));
}

int pthread_setname_np(pthread_t handle, const char* name) noexcept {
  return DETSIM_INTERPOSE(pthread_setname_np, (handle, name), 0);
}

int pthread_key_create(pthread_key_t* key, KeyDestructor destroy) noexcept {
  const int error = DETSIM_REAL(pthread_key_create)(key, destroy);
  if (error == 0) key_destructors[*key] = destroy;
  return error;
}

int pthread_key_delete(pthread_key_t key) noexcept {
  return DETSIM_INTERPOSE(pthread_key_delete, (key), ForgetKey(thread, key));
}

void* pthread_getspecific(pthread_key_t key) noexcept {
  if (current_thread == nullptr) return DETSIM_REAL(pthread_getspecific)(key);
  return key < current_thread->specific.size() ? current_thread->specific[key] : nullptr;
}

int pthread_setspecific(pthread_key_t key, const void* value) noexcept {
  if (current_thread != nullptr) return SetSpecific(*current_thread, key, value);
  using Function = int (*)(pthread_key_t, const void*);
  static const auto real = reinterpret_cast<Function>(NextDefinition("pthread_setspecific"));
  return real(key, value);
}

}  // extern "C"

}  // namespace detsim::internal::posix
