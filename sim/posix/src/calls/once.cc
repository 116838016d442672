// One-time initialization and the locks of streams. The C library does the work, and these only
// tell the race detector what that orders.

#include "calls/once.h"

#include <pthread.h>
#include <threads.h>

#include <cstdio>

#include "absl/cleanup/cleanup.h"
#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

struct OnceCall {
  const void* control;
  void (*routine)();
};

// On the program's side, where each simulated thread has its own.
[[gnu::tls_model("initial-exec")]] constinit thread_local OnceCall once_call = {};

void AcquireOnProgramsSide(const void* key) {
  TellRaceDetector(
      [&](RaceDetector& races, Thread& thread) { races.Acquire(thread, NumberOf(key)); });
}

// A routine that throws is tried again, after what it has done so far.
void RunOnceRoutine() {
  const OnceCall call = once_call;
  AcquireOnProgramsSide(call.control);
  const absl::Cleanup note = [&] { NoteInitialized(call.control); };
  call.routine();
}

bool ChecksRacesOfCaller() {
  return current_thread != nullptr && current_thread->process.races != nullptr;
}

int RunOnceInOrder(pthread_once_t* control, void (*routine)()) {
  once_call = {control, routine};
  const int error = DETSIM_REAL(pthread_once)(control, RunOnceRoutine);
  AcquireOnProgramsSide(control);
  return error;
}

}  // namespace

void NoteInitialized(const void* control) {
  if (!ChecksRacesOfCaller()) return;  // The harness's own statics, such as Modules, come here too.
  // Which of the runtime's own the harness has done already must not matter.
  const Module* const module = ModuleAt(control);
  if (module != nullptr && module->is_runtime) return;
  TellRaceDetector([&](RaceDetector& races, Thread& thread) {
    races.Release(thread, NumberOf(control));
    races.Release(thread, RaceDetector::kExitHandlers);  // It may have registered one.
  });
}

extern "C" {

int pthread_once(pthread_once_t* control, void (*routine)()) {
  if (ChecksRacesOfCaller()) return RunOnceInOrder(control, routine);
  return DETSIM_REAL(pthread_once)(control, routine);
}

void call_once(once_flag* flag, void (*routine)()) {
  pthread_once(reinterpret_cast<pthread_once_t*>(flag), routine);
}

void flockfile(std::FILE* file) noexcept {
  DETSIM_REAL(flockfile)(file);
  AcquireOnProgramsSide(file);
}

int ftrylockfile(std::FILE* file) noexcept {
  const int result = DETSIM_REAL(ftrylockfile)(file);
  if (result == 0) AcquireOnProgramsSide(file);
  return result;
}

void funlockfile(std::FILE* file) noexcept {
  TellRaceDetector(
      [&](RaceDetector& races, Thread& thread) { races.Release(thread, NumberOf(file)); });
  DETSIM_REAL(funlockfile)(file);
}

}  // extern "C"

}  // namespace detsim::internal::posix
