// The line between the program under test and the harness, which share one real thread.
//
// Each simulated thread has its own thread-local storage, which the FS register selects, and the
// kernel turns its system calls into SIGSYS (Syscall User Dispatch). It has a stack of its
// own too, and its readings of the cycle counter are trapped. The harness has the real thread's
// storage, the task's stack and real system calls. Tasks switch only on the harness's side, so the
// scheduler knows nothing of this.

#ifndef DETSIM_POSIX_CORE_BOUNDARY_H_
#define DETSIM_POSIX_CORE_BOUNDARY_H_

#include <sys/utsname.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/next_definition.h"

namespace detsim::internal::posix {

class Thread;

// Null on the harness's side.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread* current_thread;

// Neither lets an exception through: each side has its own record of those in flight.
void RunAsHarness(absl::FunctionRef<void()> work) noexcept;
void RunAsProgram(void* thread_pointer, absl::FunctionRef<void()> work) noexcept;
// For a signal handler, which may have interrupted a crossing.
void InterruptAsHarness(absl::FunctionRef<void()> work) noexcept;

// Call before the first RunAsProgram for a thread.
void SetProgramStack(void* thread_pointer, void* top);

// The harness's first reading of the cycle counter does this by itself. But a program that it
// started would inherit the trap.
void StopTrappingCycleCounter();

void* ThreadPointer();

struct SystemCall {
  std::int64_t number;
  std::array<std::int64_t, 6> arguments;
  const void* pc;
  const void* stack;
};

// Only on the harness's side. Gives a negated errno on failure.
std::int64_t CallKernel(const SystemCall& call);

// What the kernel has turned into this SIGSYS.
SystemCall TrappedCall(const siginfo_t& info, const ucontext_t& context);

// From now on this real thread's system calls raise SIGSYS, which must have a handler, whenever
// `*selector` says so. False, with errno set, if the kernel cannot do that.
bool DispatchSystemCalls(volatile char* selector);

// A register of the code that a signal interrupted, such as REG_RIP, that holds an address.
const char* AddressIn(const ucontext_t& context, int which);

// The message for a kernel that has refused Syscall User Dispatch.
std::string WhyNoDispatch(const utsname& kernel);

// While it lives, the program's system calls go to `on_call`, and the signal handlers that the
// process already has run on the harness's side.
class Boundary {
 public:
  // Runs on the program's side.
  using Handler = std::int64_t (*)(const SystemCall& call);

  // Runs on the harness's side, and must not switch tasks.
  using CounterHandler = void (*)(Thread& thread, ucontext_t& context);

  // Throws std::system_error if the kernel cannot do this.
  static void RequireSupport();

  Boundary(Handler on_call, CounterHandler on_counter_read);
  Boundary(const Boundary&) = delete;
  Boundary& operator=(const Boundary&) = delete;
  ~Boundary();

 private:
  void RestoreHandlers();

  std::vector<std::pair<int, struct sigaction>> replaced_;  // By signal.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_BOUNDARY_H_
