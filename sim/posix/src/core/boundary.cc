#include "core/boundary.h"

#include <asm/prctl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <xmmintrin.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "core/cycle_counter.h"
#include "core/stack_switch.h"

namespace detsim::internal::posix {

constinit thread_local Thread* current_thread = nullptr;

namespace {

constexpr std::uint64_t kHasFsBaseInstructions = 2;  // In AT_HWCAP2.
constexpr int kSignalFromDispatch = 2;               // SYS_USER_DISPATCH.
constexpr std::size_t kRestorerBytes = 16;

// The kernel reads this at each system call.
volatile char dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
void* harness_thread_pointer = nullptr;
bool can_write_fs = false;
Boundary::Handler call_handler = nullptr;
Boundary::CounterHandler counter_handler = nullptr;
std::array<void (*)(int, siginfo_t*, void*), NSIG> earlier_handlers;
// Changing it takes a system call, so it stays on until the harness needs the counter.
bool traps_counter = false;

// Of a simulated thread: where the stack of the side that is not running is free.
[[gnu::tls_model("initial-exec")]] constinit thread_local void* idle_stack = nullptr;

void** OtherStackOf(void* thread_pointer) {
  const std::ptrdiff_t offset =
      reinterpret_cast<char*>(&idle_stack) - static_cast<char*>(ThreadPointer());
  return reinterpret_cast<void**>(static_cast<char*>(thread_pointer) + offset);
}

// The two sides have different stack canaries.
[[gnu::no_stack_protector, gnu::noinline]] void Cross(void* thread_pointer) {
  if (can_write_fs) {
    asm volatile("wrfsbase %0" : : "r"(thread_pointer) : "memory");
  } else {
    dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
    CallKernel({SYS_arch_prctl, {ARCH_SET_FS, reinterpret_cast<std::int64_t>(thread_pointer)}});
  }
  dispatch = thread_pointer == harness_thread_pointer ? SYSCALL_DISPATCH_FILTER_ALLOW
                                                      : SYSCALL_DISPATCH_FILTER_BLOCK;
}

void CrossToProgram(void* thread_pointer, unsigned vector_control) {
  if (!std::exchange(traps_counter, true)) TrapCycleCounter(true);
  Cross(thread_pointer);
  ClearVectorRegisters(vector_control);
}

// Compilers take the address of a thread-local, errno included, to be constant within a function.
// So `work` must stay a function of its own.
void CallOpaquely(absl::FunctionRef<void()> work) {
  const absl::FunctionRef<void()>* opaque = &work;
  asm volatile("" : "+r"(opaque) : : "memory");
  (*opaque)();
}

void OnTrappedCall(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != kSignalFromDispatch) std::abort();
  ucontext_t& caller = *static_cast<ucontext_t*>(context);
  // These tell of the real thread's last fault, whenever that was, and would stay on the stack.
  for (const int stale : {REG_TRAPNO, REG_ERR, REG_CR2}) caller.uc_mcontext.gregs[stale] = 0;
  caller.uc_mcontext.gregs[REG_RAX] = call_handler(TrappedCall(*info, caller));
}

// The handler may read a real clock with SIGSEGV blocked.
void OnPassingSignal(int signal, siginfo_t* info, void* context) {
  const auto handle = [&] {
    const bool was_trapped = IsCycleCounterTrapped();
    TrapCycleCounter(false);
    earlier_handlers[signal](signal, info, context);
    TrapCycleCounter(was_trapped);
  };
  InterruptAsHarness(handle);
}

bool AnswerCounterRead(const siginfo_t& info, ucontext_t& context) {
  if (!IsCycleCounterFault(info, context)) return false;
  if (Thread* const thread = current_thread) {
    InterruptAsHarness([&] { counter_handler(*thread, context); });
  } else {
    traps_counter = false;
    TrapCycleCounter(false);
  }
  return true;
}

// Ends in a jump, so that the handler's backtrace starts at the fault.
[[gnu::no_stack_protector]] void OnFault(int signal, siginfo_t* info, void* context) {
  if (signal == SIGSEGV && AnswerCounterRead(*info, *static_cast<ucontext_t*>(context))) return;
  Cross(harness_thread_pointer);
  TrapCycleCounter(false);
  earlier_handlers[signal](signal, info, context);
}

void DieOfSignal(int signal, siginfo_t* /*info*/, void* /*context*/) {
  // A debugger has been told to pass over SIGSEGV, but stops even at a SIGTRAP that is ignored.
  std::signal(SIGTRAP, SIG_IGN);
  std::raise(SIGTRAP);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

[[noreturn]] void ThrowForDispatch(int error) {
  utsname kernel = {};
  uname(&kernel);
  throw std::system_error(error, std::generic_category(), WhyNoDispatch(kernel));
}

}  // namespace

std::string WhyNoDispatch(const utsname& kernel) {
  const std::string need =
      "the POSIX layer cannot run here: it needs Syscall User Dispatch, which ";
  const std::string release = kernel.release;
  // gVisor makes up an old release, and always this date.
  if (std::strstr(kernel.version, "Sun Jan 10 15:06:54 PST 2016") != nullptr ||
      release.ends_with("gvisor")) {
    return need + "gVisor lacks. Use a virtual machine, or a container on Linux itself";
  }
  if (strverscmp(kernel.release, "5.11") < 0)
    return need + "came with Linux 5.11. This is " + release;
  return need + "Linux " + release + " has, but an emulator or a sandbox's filter refuses it";
}

void Boundary::RequireSupport() {
  if (harness_thread_pointer != nullptr) return;  // Or this would turn off one that is in use.
  if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, nullptr) != 0) {
    ThrowForDispatch(errno);
  }
}

void* ThreadPointer() {
  void* pointer = nullptr;
  asm volatile("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

[[gnu::noinline]] void RunAsProgram(void* thread_pointer, absl::FunctionRef<void()> work) noexcept {
  void** const stack = OtherStackOf(thread_pointer);
  CrossToProgram(thread_pointer, _mm_getcsr() & ~_MM_EXCEPT_MASK);
  CallOnStack(stack, [work]() noexcept { work(); });  // An exception must end on that stack.
  Cross(harness_thread_pointer);
  // The first frames there held addresses on this stack.
  constexpr std::size_t kFirstFramesBytes = 2048;
  std::memset(static_cast<char*>(*stack) - kFirstFramesBytes, 0, kFirstFramesBytes);
}

[[gnu::noinline]] void RunAsHarness(absl::FunctionRef<void()> work) noexcept {
  void* const outer = ThreadPointer();
  if (outer == harness_thread_pointer) return work();
  CallOnStack(&idle_stack, [&]() noexcept {
    const unsigned vector_control = _mm_getcsr();
    Cross(harness_thread_pointer);
    CallOpaquely(work);
    CrossToProgram(outer, vector_control);
  });
}

void InterruptAsHarness(absl::FunctionRef<void()> work) noexcept {
  const char interrupted = dispatch;
  void* const outer = ThreadPointer();
  Cross(harness_thread_pointer);
  CallOpaquely(work);
  Cross(outer);
  dispatch = interrupted;
}

void SetProgramStack(void* thread_pointer, void* top) { *OtherStackOf(thread_pointer) = top; }

void StopTrappingCycleCounter() {
  if (std::exchange(traps_counter, false)) TrapCycleCounter(false);
}

SystemCall TrappedCall(const siginfo_t& info, const ucontext_t& context) {
  const greg_t* const registers = context.uc_mcontext.gregs;
  return {info.si_syscall,
          {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
           registers[REG_R8], registers[REG_R9]},
          info.si_call_addr,
          AddressIn(context, REG_RSP)};
}

bool DispatchSystemCalls(volatile char* selector) {
  struct sigaction trap = {};
  sigaction(SIGSYS, nullptr, &trap);
  // The call that returns from a handler is the only one let through.
  return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, trap.sa_restorer, kRestorerBytes,
               selector) == 0;
}

const char* AddressIn(const ucontext_t& context, int which) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const char*>(context.uc_mcontext.gregs[which]);
}

std::int64_t CallKernel(const SystemCall& call) {
  std::int64_t result = call.number;
  register std::int64_t fourth asm("r10") = call.arguments[3];
  register std::int64_t fifth asm("r8") = call.arguments[4];
  register std::int64_t sixth asm("r9") = call.arguments[5];
  asm volatile("syscall"
               : "+a"(result)
               : "D"(call.arguments[0]), "S"(call.arguments[1]), "d"(call.arguments[2]),
                 "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return result;
}

Boundary::Boundary(Handler on_call, CounterHandler on_counter_read) {
  counter_handler = on_counter_read;
  call_handler = on_call;
  harness_thread_pointer = ThreadPointer();
  can_write_fs = (getauxval(AT_HWCAP2) & kHasFsBaseInstructions) != 0;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (signal == SIGSEGV && action.sa_handler == SIG_DFL) {
      replaced_.emplace_back(signal, action);
      earlier_handlers[signal] = DieOfSignal;
      action.sa_sigaction = OnFault;
      action.sa_flags = SA_SIGINFO | SA_ONSTACK;
      sigaction(signal, &action, nullptr);
      continue;
    }
    const bool has_handler = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    if (has_handler || signal == SIGSYS) replaced_.emplace_back(signal, action);
    if (!has_handler || signal == SIGSYS) continue;
    earlier_handlers[signal] = action.sa_sigaction;
    const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT ||
                          signal == SIGILL || signal == SIGFPE;
    action.sa_sigaction = is_fault ? OnFault : OnPassingSignal;
    action.sa_flags |= SA_SIGINFO;
    sigaction(signal, &action, nullptr);
  }
  // On the task's own stack and with nothing masked, since the handler switches tasks.
  struct sigaction trap = {};
  trap.sa_sigaction = OnTrappedCall;
  trap.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(SIGSYS, &trap, nullptr);
  if (!DispatchSystemCalls(&dispatch)) {
    const int error = errno;
    RestoreHandlers();
    ThrowForDispatch(error);
  }
}

Boundary::~Boundary() {
  prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, nullptr);
  StopTrappingCycleCounter();
  RestoreHandlers();
}

void Boundary::RestoreHandlers() {
  for (const auto& [signal, action] : replaced_) sigaction(signal, &action, nullptr);
}

}  // namespace detsim::internal::posix
