// Shared libraries' constructors run once, before any run, and what they learn stays with them. So
// they too are told of the simulated machine: its processors, memory, /proc and /sys, with clocks
// that stand at the start and entropy that is always the same. Their other calls are real.

#include "core/loading.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "calls/allocator.h"
#include "calls/fixed_files.h"
#include "calls/machine.h"
#include "calls/system_files.h"
#include "core/cycle_counter.h"
#include "detsim/internal/posix_program.h"

namespace detsim::internal::posix {
namespace {

struct Loading {
  volatile char dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  struct sigaction earlier_call_action = {};
  struct sigaction earlier_fault_action = {};
  std::int64_t nanoseconds = 0;
  std::uint64_t draws = 0;
};

constinit Loading loading;

void EndLoading() {
  if (!is_loading) return;
  is_loading = false;
  loading.dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  SetOutsideCaller(OutsideCaller::kHarness);
  prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, nullptr);
  TrapCycleCounter(false);
  sigaction(SIGSYS, &loading.earlier_call_action, nullptr);
  sigaction(SIGSEGV, &loading.earlier_fault_action, nullptr);
}

// After the constructors of all shared libraries, and before the executable's.
[[gnu::constructor(101)]] void EndLoadingInTime() { EndLoading(); }

// Time passes at each reading, for a constructor that waits for it to.
Duration ReadLoadingClock(bool is_wall_clock) {
  loading.nanoseconds += 1000;
  return Duration(loading.nanoseconds) +
         (is_wall_clock ? kStartOfRun.time_since_epoch() : Duration());
}

IoResult FillForConstructor(std::span<char> bytes) {
  for (char& byte : bytes) byte = static_cast<char>(Scramble(++loading.draws));
  return static_cast<IoResult>(bytes.size());
}

// These two files tell of the process, and not of the machine.
std::optional<IoResult> OpenForConstructor(const char* name) {
  const std::string_view path = name != nullptr ? name : "";
  if (!IsSystemPath(path) || path == "/proc/self/maps" || path == "/proc/self/cmdline") {
    return std::nullopt;
  }
  const auto file = std::ranges::find(FixedFiles(), path, &FixedFile::path);
  if (file == FixedFiles().end()) return -ENOENT;
  const int descriptor = OpenText(file->text);
  return descriptor < 0 ? -errno : descriptor;
}

// The call may come from inside an allocator, so nothing here allocates.
std::optional<IoResult> AnswerForMachine(const SystemCall& call) {
  const auto pointer = [&](int index) { return AtAddress(call.arguments[index]); };
  switch (call.number) {
    case SYS_sched_getaffinity:
      return DescribeAffinity(call.arguments[1], reinterpret_cast<std::uint64_t*>(pointer(2)));
    case SYS_sched_setaffinity:
      return 0;
    case SYS_sysinfo:
      return DescribeMemory(reinterpret_cast<struct sysinfo*>(pointer(0)));
    case SYS_uname:
      return *reinterpret_cast<utsname*>(pointer(0)) = NamesOfMachine(nullptr), 0;
    case SYS_getrandom:
      return FillForConstructor({pointer(0), static_cast<std::size_t>(call.arguments[1])});
    case SYS_clock_gettime:
      *reinterpret_cast<timespec*>(pointer(1)) = ToTimespec(ReadLoadingClock(
          call.arguments[0] == CLOCK_REALTIME || call.arguments[0] == CLOCK_REALTIME_COARSE));
      return 0;
    case SYS_gettimeofday:
    case SYS_time: {
      const timespec now = ToTimespec(ReadLoadingClock(/*is_wall_clock=*/true));
      const timeval time = {now.tv_sec, now.tv_nsec / 1000};
      const bool is_whole = call.number == SYS_gettimeofday;
      if (pointer(0) != nullptr)
        std::memcpy(pointer(0), &time, is_whole ? sizeof time : sizeof time.tv_sec);
      return is_whole ? 0 : time.tv_sec;
    }
    case SYS_openat:
      return OpenForConstructor(pointer(1));
    case SYS_open:
      return OpenForConstructor(pointer(0));
    default:
      return std::nullopt;
  }
}

// Such a call cannot be made from a handler, or takes the handlers away.
bool EndsLoading(const SystemCall& call) {
  switch (call.number) {
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
    case SYS_execve:
    case SYS_execveat:
    case SYS_sigaltstack:
    case SYS_rt_sigreturn:
      return true;
    case SYS_rt_sigaction:
      return call.arguments[0] == SIGSYS || call.arguments[0] == SIGSEGV;
    default:
      return false;
  }
}

void OnConstructorsCall(int /*signal*/, siginfo_t* info, void* raw_context) {
  constexpr int kSyscallInstructionBytes = 2;
  ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  const SystemCall call = TrappedCall(*info, context);
  if (EndsLoading(call)) {
    EndLoading();
    context.uc_mcontext.gregs[REG_RIP] -= kSyscallInstructionBytes;
    return;
  }
  loading.dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  const int error = errno;
  const std::optional<IoResult> answer = AnswerForMachine(call);
  context.uc_mcontext.gregs[REG_RAX] = answer ? *answer : CallKernel(call);
  if (call.number == SYS_rt_sigprocmask) {  // Or the handler's return would undo it.
    CallKernel({SYS_rt_sigprocmask,
                {SIG_BLOCK, 0, reinterpret_cast<std::int64_t>(&context.uc_sigmask), 8}});
    sigdelset(&context.uc_sigmask, SIGSYS);
    sigdelset(&context.uc_sigmask, SIGSEGV);
  }
  errno = error;
  loading.dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
}

void OnConstructorsFault(int /*signal*/, siginfo_t* info, void* raw_context) {
  ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  if (!IsCycleCounterFault(*info, context)) return EndLoading();  // It then faults again.
  CompleteCycleCounterRead(context, ReadLoadingClock(/*is_wall_clock=*/false).count());
}

}  // namespace

void BeginLoading(bool is_whole_program) {
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  action.sa_sigaction = OnConstructorsFault;
  sigaction(SIGSEGV, &action, &loading.earlier_fault_action);
  action.sa_sigaction = OnConstructorsCall;
  sigaction(SIGSYS, &action, &loading.earlier_call_action);
  is_loading = true;
  // Where the kernel cannot do this, the first run says why.
  if (!DispatchSystemCalls(&loading.dispatch)) return EndLoading();
  SetOutsideCaller(is_whole_program ? OutsideCaller::kConstructorsForProgram
                                    : OutsideCaller::kConstructorsForNodes);
  TrapCycleCounter(true);
  loading.dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
}

}  // namespace detsim::internal::posix
