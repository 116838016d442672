#include "core/boundary.h"

#include <asm/prctl.h>
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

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
std::array<void (*)(int, siginfo_t*, void*), NSIG> earlier_handlers;

void Cross(void* thread_pointer) {
  if (can_write_fs) {
    asm volatile("wrfsbase %0" : : "r"(thread_pointer) : "memory");
  } else {
    dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
    CallKernel({SYS_arch_prctl, {ARCH_SET_FS, reinterpret_cast<std::int64_t>(thread_pointer)}});
  }
  dispatch = thread_pointer == harness_thread_pointer ? SYSCALL_DISPATCH_FILTER_ALLOW
                                                      : SYSCALL_DISPATCH_FILTER_BLOCK;
}

void OnTrappedCall(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != kSignalFromDispatch) std::abort();
  ucontext_t& caller = *static_cast<ucontext_t*>(context);
  greg_t* const registers = caller.uc_mcontext.gregs;
  registers[REG_RAX] = call_handler({info->si_syscall,
                                     {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                                      registers[REG_R10], registers[REG_R8], registers[REG_R9]},
                                     info->si_call_addr,
                                     AddressIn(caller, REG_RSP)});
}

void OnPassingSignal(int signal, siginfo_t* info, void* context) {
  InterruptAsHarness([&] { earlier_handlers[signal](signal, info, context); });
}

// Ends in a jump, so that the handler's backtrace starts at the fault.
void OnFault(int signal, siginfo_t* info, void* context) {
  Cross(harness_thread_pointer);
  earlier_handlers[signal](signal, info, context);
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

// Compilers take the address of a thread-local, errno included, to be constant within a function.
// So `work` must stay a function of its own.
[[gnu::noinline]] void RunAsProgram(void* thread_pointer, absl::FunctionRef<void()> work) noexcept {
  const absl::FunctionRef<void()>* opaque = &work;
  asm volatile("" : "+r"(opaque) : : "memory");
  void* const outer = ThreadPointer();
  Cross(thread_pointer);
  (*opaque)();
  Cross(outer);
}

void RunAsHarness(absl::FunctionRef<void()> work) noexcept {
  RunAsProgram(harness_thread_pointer, work);
}

void InterruptAsHarness(absl::FunctionRef<void()> work) noexcept {
  const char interrupted = dispatch;
  RunAsHarness(work);
  dispatch = interrupted;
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

void* NextDefinition(const char* name, const char* version) {
  void* const found =
      version != nullptr ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
  if (found != nullptr) return found;
  std::fprintf(stderr, "detsim: the C library has no %s; glibc 2.34 or later is needed\n", name);
  std::abort();
}

Boundary::Boundary(Handler on_call) {
  call_handler = on_call;
  harness_thread_pointer = ThreadPointer();
  can_write_fs = (getauxval(AT_HWCAP2) & kHasFsBaseInstructions) != 0;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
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
  sigaction(SIGSYS, nullptr, &trap);
  // The call that returns from a handler is the only one let through.
  if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, trap.sa_restorer, kRestorerBytes,
            &dispatch) != 0) {
    const int error = errno;
    RestoreHandlers();
    ThrowForDispatch(error);
  }
}

Boundary::~Boundary() {
  prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, nullptr);
  RestoreHandlers();
}

void Boundary::RestoreHandlers() {
  for (const auto& [signal, action] : replaced_) sigaction(signal, &action, nullptr);
}

}  // namespace detsim::internal::posix
