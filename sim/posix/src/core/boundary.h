// The line between the program under test and the harness, which share one real thread.
//
// Each simulated thread has its own thread-local storage, which the FS register selects, and the
// kernel turns its system calls into SIGSYS (Syscall User Dispatch). The harness has the real
// thread's storage and real system calls. Tasks switch only on the harness's side, so the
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

namespace detsim::internal::posix {

class Thread;

// Null on the harness's side.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread* current_thread;

// Neither lets an exception through: each side has its own record of those in flight.
void RunAsHarness(absl::FunctionRef<void()> work) noexcept;
void RunAsProgram(void* thread_pointer, absl::FunctionRef<void()> work) noexcept;
// For a signal handler, which may have interrupted a crossing.
void InterruptAsHarness(absl::FunctionRef<void()> work) noexcept;

void* ThreadPointer();

struct SystemCall {
  std::int64_t number;
  std::array<std::int64_t, 6> arguments;
  const void* pc;
  const void* stack;
};

// Only on the harness's side. Gives a negated errno on failure.
std::int64_t CallKernel(const SystemCall& call);

// The C library's definition of a function that this layer defines too.
void* NextDefinition(const char* name, const char* version = nullptr);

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

  // Throws std::system_error if the kernel cannot do this.
  static void RequireSupport();

  explicit Boundary(Handler on_call);
  Boundary(const Boundary&) = delete;
  Boundary& operator=(const Boundary&) = delete;
  ~Boundary();

 private:
  void RestoreHandlers();

  std::vector<std::pair<int, struct sigaction>> replaced_;  // By signal.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_BOUNDARY_H_
