#include "detsim/internal/process/forks.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "detsim/internal/process/crash_record.h"

namespace detsim::runner {
namespace {

constexpr int kCopyWaitMillis = 1000;

struct Forks {
  std::atomic<std::uint64_t>* copy_returned = nullptr;  // The number of the copy's run.
  pid_t original = 0;
  bool is_copy = false;
  std::uint64_t run = 1;

  // If this run has forked: where it first did, and a pipe that ends once no copy holds it.
  std::optional<CrashRecord> first_call;
  std::array<int, 2> pipe = {-1, -1};
};

Forks forks;

void BeforeFork() {
  if (forks.copy_returned == nullptr || forks.first_call) return;
  if (pipe2(forks.pipe.data(), O_CLOEXEC) != 0) forks.pipe = {-1, -1};
  forks.first_call.emplace().Capture(CrashRecord::Cause::kForkReturned,
                                     __builtin_return_address(0));
}

void InForkedCopy() {
  if (forks.copy_returned == nullptr) return;
  if (!forks.is_copy) prctl(PR_SET_PDEATHSIG, SIGKILL);
  forks.is_copy = true;
  StopRecordingCrashes();
}

}  // namespace

void InstallForkHandlers() {
  [[maybe_unused]] static const int result = pthread_atfork(BeforeFork, nullptr, InForkedCopy);
}

void WatchForks(std::atomic<std::uint64_t>& copy_returned) {
  forks.copy_returned = &copy_returned;
  forks.original = getpid();
}

bool IsForkedCopy() { return forks.is_copy; }

// By the process's id, because a bare system call runs no handler.
void ExitIfForkedCopy() {
  if (getpid() == forks.original) return;
  *forks.copy_returned = forks.run;
  _exit(EXIT_FAILURE);
}

void CrashIfACopyReturned() {
  const std::uint64_t run = forks.run++;
  if (!forks.first_call) return;
  close(forks.pipe[1]);
  pollfd copies = {.fd = forks.pipe[0]};
  for (int waited = 0; waited < kCopyWaitMillis && *forks.copy_returned != run; ++waited) {
    if (poll(&copies, 1, 1) > 0) break;
  }
  close(forks.pipe[0]);
  if (CrashRecord* record = UnusedCrashRecord(); record != nullptr && *forks.copy_returned == run) {
    *record = *forks.first_call;
    ExitChild(EXIT_FAILURE);
  }
  forks.first_call.reset();
}

}  // namespace detsim::runner
