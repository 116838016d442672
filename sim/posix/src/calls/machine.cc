// The process and its machine: identities, hints, and the refusal of other processes.

#include "calls/machine.h"

#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "calls/descriptors.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

// Older headers lack these.
constexpr int kLandlockCreateRuleset = 444;
constexpr int kMemfdSecret = 447;
constexpr int kFutexWaitv = 449;

IoResult Control(Thread& thread, int option, char* name) {
  constexpr std::size_t kLongestName = 15;
  constexpr int kLastOptionOfLinux61 = 64;
  constexpr std::uintptr_t kLastCapabilityOfLinux61 = 40;
  switch (option) {
    case PR_GET_NAME:
      name[thread.given_name.copy(name, kLongestName)] = '\0';
      return 0;
    case PR_SET_NAME:
      thread.given_name.assign(name, strnlen(name, kLongestName));
      return 0;
    case PR_GET_DUMPABLE:
      return 1;
    case PR_CAPBSET_READ:
      return NumberOf(name) <= kLastCapabilityOfLinux61 ? 1 : -EINVAL;
    case PR_CAPBSET_DROP:
    case PR_SET_SECUREBITS:
    case PR_SET_MM:
      return -EPERM;
    case PR_GET_SECCOMP:
    case PR_SET_SECCOMP:
    case PR_GET_SPECULATION_CTRL:
    case PR_SET_SPECULATION_CTRL:
      return -EINVAL;
    case PR_GET_TIMERSLACK:
      return 50'000;
    // Hints, and settings that concern only other processes.
    case PR_SET_VMA:
    case PR_SET_THP_DISABLE:
    case PR_GET_THP_DISABLE:
    case PR_SET_TIMERSLACK:
    case PR_SET_DUMPABLE:
    case PR_SET_PDEATHSIG:
    case PR_SET_PTRACER:
    case PR_SET_NO_NEW_PRIVS:
    case PR_GET_NO_NEW_PRIVS:
    case PR_GET_KEEPCAPS:
    case PR_SET_KEEPCAPS:
    case PR_GET_SECUREBITS:
    case PR_SET_CHILD_SUBREAPER:
      return 0;
    default:
      if (option > kLastOptionOfLinux61) return -EINVAL;  // It came after Linux 6.1.
      thread.Refuse(Concat(" with option ", option));
  }
}

}  // namespace

utsname NamesOfMachine(const Thread* thread) {
  utsname names = {
      .sysname = "Linux", .release = "6.1.0", .version = "detsim", .machine = "x86_64"};
  const std::string_view name =
      thread != nullptr ? std::string_view(thread->node.name) : "localhost";
  name.copy(names.nodename, sizeof names.nodename - 1);
  return names;
}

IoResult DescribeAffinity(std::size_t size, std::uint64_t* mask) {
  if (size < sizeof *mask) return -EINVAL;
  *mask = (1 << kProcessors) - 1;
  return sizeof *mask;
}

IoResult DescribeMemory(struct sysinfo* info) {
  *info = {};
  info->totalram = info->freeram = kMemoryBytes;
  info->mem_unit = 1;
  return 0;
}

void AddMachineCalls(CallTable& table) {
  table.AddEach({SYS_getpid, SYS_getpgrp, SYS_getpgid, SYS_getsid},
                [](Thread& thread) -> IoResult { return thread.process.id; });
  table.Add(SYS_gettid, [](Thread& thread) -> IoResult { return thread.id; });
  table.Add(SYS_uname, [](Thread& thread, utsname* names) -> IoResult {
    return *names = NamesOfMachine(&thread), 0;
  });
  table.Add(SYS_sysinfo, [](Thread&, struct sysinfo* info) { return DescribeMemory(info); });
  table.Add(SYS_prctl, Control);
  table.AddConstant({SYS_getppid}, 1);
  table.AddConstant({SYS_wait4, SYS_waitid}, -ECHILD);
  // It leads its group and its session already.
  table.AddConstant({SYS_setpgid, SYS_personality}, 0);
  table.AddConstant({SYS_setsid}, -EPERM);
  // Libraries try these, and have another way for kernels that lack them.
  table.AddConstant({SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_membarrier,
                     SYS_pidfd_open, SYS_pidfd_send_signal, SYS_rseq},
                    -ENOSYS);
  table.AddConstant({SYS_openat2, SYS_name_to_handle_at, SYS_kcmp, SYS_seccomp, SYS_keyctl,
                     SYS_add_key, SYS_request_key, SYS_pkey_alloc, SYS_process_vm_readv,
                     SYS_get_robust_list, kLandlockCreateRuleset, kMemfdSecret, kFutexWaitv},
                    -ENOSYS);
}

extern "C" {

// The real one would take every lock of the C library before it was refused.
pid_t fork() noexcept { return DETSIM_INTERPOSE(fork, (), (thread.Refuse(), 0)); }

// These would be refused as clone3, from which no unwinder finds the caller.
int system(const char* command) {
  return DETSIM_INTERPOSE(system, (command), (thread.Refuse(), 0));
}
std::FILE* popen(const char* command, const char* mode) {
  return DETSIM_INTERPOSE(popen, (command, mode), (thread.Refuse(), stdin));
}
int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const arguments[],
                char* const environment[]) {
  return DETSIM_INTERPOSE(posix_spawn, (child, path, actions, attributes, arguments, environment),
                          (thread.Refuse(), 0));
}
int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const arguments[],
                 char* const environment[]) {
  return DETSIM_INTERPOSE(posix_spawnp, (child, name, actions, attributes, arguments, environment),
                          (thread.Refuse(), 0));
}

}  // extern "C"

}  // namespace detsim::internal::posix
