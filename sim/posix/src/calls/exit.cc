// The end of a process. Other threads may run before its exit handlers, and after them.

#include "calls/exit.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

bool IsSuccess(int status) { return status % 256 == 0; }

void LetOthersRun(Thread& thread, int status) {
  if (IsSuccess(status) && thread.process.live_threads > 1) thread.Step(kExiting, /*writes=*/false);
}

IoResult EndProcess(Thread& thread, int status) {
  if (!IsSuccess(status)) {
    // However the program got there, one status is one failure.
    thread.Fail("exit", Concat(thread.node.name, " exited with status ", status & 255),
                Concat("status ", status & 255));
  }
  LetOthersRun(thread, status);
  thread.layer.heap.CheckForWrites(thread);
  thread.node.env.Log(Severity::kInfo, "exited with status 0");
  thread.node.Crash();
  __builtin_trap();
}

// Whether the exit handlers are this thread's to run.
bool BeginExit(Thread& thread, int status) {
  // Where nodes share the process, they are not any one node's.
  if (!thread.process.is_whole_program) EndProcess(thread, status);
  LetOthersRun(thread, status);
  if (thread.process.races) thread.process.races->Acquire(thread, RaceDetector::kExitHandlers);
  return !std::exchange(thread.process.is_exiting, true);
}

void FinishExit(int status, void* /*argument*/) {
  std::fflush(nullptr);
  if (current_thread != nullptr) DETSIM_ENTER(exit, EndProcess(thread, status));
  _exit(status);
}

}  // namespace

void FenceExitHandlers() { on_exit(FinishExit, nullptr); }

void AddExitCalls(CallTable& table) { table.Add(SYS_exit_group, EndProcess); }

extern "C" void exit(int status) noexcept {
  if (current_thread != nullptr && !DETSIM_ENTER(exit, BeginExit(thread, status))) {
    FinishExit(status, nullptr);
  }
  DETSIM_REAL(exit)(status);
  __builtin_trap();
}

}  // namespace detsim::internal::posix
