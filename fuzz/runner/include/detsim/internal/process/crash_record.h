// What a process that holds a run leaves behind in shared memory as it dies.

#ifndef DETSIM_INTERNAL_PROCESS_CRASH_RECORD_H_
#define DETSIM_INTERNAL_PROCESS_CRASH_RECORD_H_

#include <array>
#include <csignal>
#include <cstdint>

#include "detsim/internal/kinds.h"

namespace detsim::runner {

struct CrashRecord {
  static constexpr int kMaxFrames = 40;

  enum class Cause : std::uint8_t {
    kNone,
    kSignal,
    kStackOverflow,
    kEndlessLoop,
    kBlocked,
    kStopped,
    kUnresponsive,
    kOutOfMemory,
    kSanitizer,
    kExit,
    kForkReturned,
  };

  // Fills in the cause and where the run stands, with a backtrace from `handler` if that is not
  // null. Safe in a signal handler.
  void Capture(Cause why, void* handler, const void* fault_address = nullptr);

  Cause cause;
  int signal;
  bool null_pointer;
  bool allocation_failed;
  bool exiting;  // The process is past all that it had to say.

  std::array<char, 256> node;  // Padded with zeros, as `task` is.
  std::array<char, 256> task;
  std::uint64_t steps;
  std::int64_t time_ns;
  std::uint64_t trace_hash;
  std::uint64_t stack_bytes;
  internal::PerKind<std::uint64_t> deviations;

  // Return addresses up to the first null. Those up to `handler_return` are the handler's own.
  std::array<void*, kMaxFrames> frames;
  void* handler_return;
};

// Call once in the parent, so that no child has to.
void LoadUnwinder();

// The rest is for the child. From now on a fatal signal, a sanitizer's report or a call of exit
// fills in `record` and ends the process.
void RecordCrashesIn(CrashRecord& record);

// For a copy that a run has forked, whose death is not the run's.
void StopRecordingCrashes();

// Null unless crashes are recorded and there has been none.
CrashRecord* UnusedCrashRecord();

[[noreturn]] void ExitChild(int status);

// With all other signals blocked, and even when the task's stack is used up.
void HandleOnOwnStack(int signal, void (*handler)(int, siginfo_t*, void*));

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_CRASH_RECORD_H_
