// The process and its machine: identities, limits and the end of the process.

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "calls/descriptors.h"
#include "core/system_calls.h"

namespace detsim::internal::posix {
namespace {

IoResult EndProcess(Thread& thread, int status) {
  if (status % 256 != 0) {
    // However the program got there, one status is one failure.
    thread.world.checks.Fail("exit", Concat(thread.node.name, " exited with status ", status & 255),
                             Concat("status ", status & 255));
    thread.world.scheduler.LeaveForGood();
  }
  thread.node.env.Log(Severity::kInfo, "exited with status 0");
  thread.world.cluster.Crash(thread.node);
  __builtin_trap();
}

IoResult DescribeSystem(Thread& thread, utsname* names) {
  *names = {.sysname = "Linux", .release = "6.1.0", .version = "detsim", .machine = "x86_64"};
  thread.node.name.copy(names->nodename, sizeof names->nodename - 1);
  return 0;
}

IoResult GetLimit(Thread& thread, int /*process*/, int resource, const rlimit*, rlimit* limit) {
  if (limit == nullptr) return 0;
  *limit = {RLIM_INFINITY, RLIM_INFINITY};
  if (resource == RLIMIT_NOFILE) *limit = {kMostDescriptors, kMostDescriptors};
  if (resource == RLIMIT_STACK) limit->rlim_cur = thread.world.scheduler.stack_bytes();
  return 0;
}

IoResult GetAffinity(Thread& /*thread*/, int /*process*/, std::size_t size, std::uint64_t* mask) {
  if (size < sizeof *mask) return -EINVAL;
  *mask = (1 << kProcessors) - 1;
  return sizeof *mask;
}

IoResult DescribeMemory(Thread& /*thread*/, struct sysinfo* info) {
  constexpr std::uint64_t kMemoryBytes = std::uint64_t{8} << 30;
  *info = {};
  info->totalram = info->freeram = kMemoryBytes;
  info->mem_unit = 1;
  return 0;
}

IoResult Control(Thread& thread, int option, char* name) {
  if (option == PR_GET_NAME) *name = '\0';
  if (option != PR_GET_NAME && option != PR_SET_NAME)
    thread.Refuse(Concat(" with option ", option));
  return 0;
}

}  // namespace

void AddMachineCalls(CallTable& table) {
  table.Add(DETSIM_CALL(exit_group), EndProcess);
  table.Add(DETSIM_CALL(getpid), [](Thread& thread) -> IoResult { return thread.process.id; });
  table.Add(DETSIM_CALL(gettid), [](Thread& thread) -> IoResult { return thread.id; });
  table.Add(DETSIM_CALL(uname), DescribeSystem);
  table.Add(DETSIM_CALL(prlimit64), GetLimit);
  table.Add(DETSIM_CALL(sched_getaffinity), GetAffinity);
  table.Add(DETSIM_CALL(sysinfo), DescribeMemory);
  table.Add(DETSIM_CALL(prctl), Control);
  table.AddConstant({DETSIM_CALL(getppid)}, 1);
  table.AddConstant(
      {DETSIM_CALL(getuid), DETSIM_CALL(geteuid), DETSIM_CALL(getgid), DETSIM_CALL(getegid)},
      kUserId);
  table.AddConstant({DETSIM_CALL(umask)}, 022);
  table.AddConstant({DETSIM_CALL(sched_setaffinity), DETSIM_CALL(setpriority),
                     DETSIM_CALL(sched_getscheduler), DETSIM_CALL(getgroups)},
                    0);
  table.AddReal({DETSIM_CALL(sched_get_priority_min), DETSIM_CALL(sched_get_priority_max)});
  // Libraries try these, and have another way for kernels that lack them.
  table.AddConstant({DETSIM_CALL(statx), DETSIM_CALL(copy_file_range), DETSIM_CALL(sendfile),
                     DETSIM_CALL(io_uring_setup), DETSIM_CALL(membarrier), DETSIM_CALL(rseq),
                     DETSIM_CALL(close_range)},
                    -ENOSYS);
  table.AddRefused({DETSIM_CALL(fork),          DETSIM_CALL(vfork),       DETSIM_CALL(clone),
                    DETSIM_CALL(clone3),        DETSIM_CALL(execve),      DETSIM_CALL(execveat),
                    DETSIM_CALL(wait4),         DETSIM_CALL(waitid),      DETSIM_CALL(exit),
                    DETSIM_CALL(setsid),        DETSIM_CALL(setuid),      DETSIM_CALL(chroot),
                    DETSIM_CALL(ptrace),        DETSIM_CALL(shmget),      DETSIM_CALL(semget),
                    DETSIM_CALL(msgget),        DETSIM_CALL(mq_open),     DETSIM_CALL(io_setup),
                    DETSIM_CALL(inotify_init1), DETSIM_CALL(memfd_create)});
}

extern "C" {

// Where nodes share the process, its exit handlers are not any one node's to run.
void exit(int status) noexcept {
  if (current_thread != nullptr && !current_thread->process.is_whole_program) {
    DETSIM_ENTER(exit, EndProcess(thread, status));
  }
  DETSIM_REAL(exit)(status);
  __builtin_trap();
}

// The real one would take every lock of the C library before it was refused.
pid_t fork() noexcept { return DETSIM_INTERPOSE(fork, (), (thread.Refuse(), 0)); }

// These would be refused as clone3, from which no unwinder finds the caller.
int system(const char* command) {
  return DETSIM_INTERPOSE(system, (command), (thread.Refuse(), 0));
}
std::FILE* popen(const char* command, const char* mode) {
  return DETSIM_INTERPOSE(popen, (command, mode), (thread.Refuse(), stdin));
}

int sched_getcpu() noexcept { return DETSIM_INTERPOSE(sched_getcpu, (), 0); }

}  // extern "C"

}  // namespace detsim::internal::posix
