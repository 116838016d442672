// What a process that holds a run leaves behind in shared memory as it dies.

#ifndef DETSIM_PROCESS_LAST_WORDS_H_
#define DETSIM_PROCESS_LAST_WORDS_H_

#include <array>
#include <cstdint>

#include "detsim/internal/decider.h"
#include "process/limits.h"

namespace detsim::runner {

struct LastWords {
  static constexpr int kMostFrames = 40;

  enum class Cause : std::uint8_t {
    kNone,
    kSignal,
    kStackOverflow,
    kEndlessLoop,
    kBlocked,
    kOutOfMemory,
    kSanitizer,
    kExit,
  };

  Cause cause;
  int signal;
  bool null_pointer;
  std::array<char, 256> node;  // Both padded with zeros.
  std::array<char, 256> task;
  std::uint64_t steps;
  std::int64_t time_ns;
  std::uint64_t trace_hash;
  std::uint64_t stack_bytes;
  internal::PerKind<std::uint64_t> deviations;
  // Return addresses up to the first null. Those up to `handler_return` are the handler's own.
  std::array<void*, kMostFrames> frames;
  void* handler_return;
};

// Call once in the parent, so that no child has to load the unwinder.
void PrepareForLastWords();

// In the child: from now on a fatal signal, a sanitizer's report, a call of exit or a run past
// `limits` fills in `words` and ends the process.
void LeaveLastWordsIn(LastWords& words, const Limits& limits);

// The limits apply only while a run is watched. Each change also counts as progress.
void WatchRun(bool watching);
bool WatchingRun();

// How far this process's resident set has grown since LeaveLastWordsIn.
std::uint64_t ResidentGrowthMib();

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_LAST_WORDS_H_
