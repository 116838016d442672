#include "detsim/internal/process/diagnose_exit.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "detsim/internal/process/backtrace.h"
#include "detsim/internal/project_root.h"
#include "detsim/internal/utf8.h"
#include "detsim/reports/format.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr char kHangInvariant[] = "hang";
constexpr char kOutOfMemoryInvariant[] = "out-of-memory";
constexpr char kKilledInvariant[] = "killed";

struct Diagnosis {
  std::string invariant;
  std::string message;
  std::string place;
};

std::string FromFixedText(std::span<const char> text) {
  return internal::AsUtf8({text.data(), strnlen(text.data(), text.size())});
}

// Where a loop or a recursion is caught is chance, so such failures are told apart by their task.
std::string TaskAsPlace(std::string task) {
  std::erase_if(task, absl::ascii_isdigit);
  task.erase(task.find_last_not_of("-_ ") + 1);
  return task.empty() ? "" : "task " + task;
}

// "a.cc:3:7" as "a.cc:3". Compilers disagree on columns.
std::string PlaceOfReport(std::string_view place) {
  if (std::ranges::count(place, ':') == 2) place = place.substr(0, place.rfind(':'));
  return std::string(internal::RelativeToProject(place));
}

// Reads "a.cc:3:7: runtime error: WHAT" or "SUMMARY: AddressSanitizer: WHAT a.cc:3 in F".
Diagnosis DiagnoseSanitizerReport(std::string_view output) {
  Diagnosis diagnosis = {"sanitizer", "a sanitizer ended the process"};
  for (const std::string& line : reports::Lines(output)) {
    if (const std::size_t at = line.find(": runtime error: "); at != std::string::npos) {
      diagnosis = {"sanitizer", line.substr(at + 2), PlaceOfReport(line.substr(0, at))};
    } else if (line.starts_with("SUMMARY: ") && !absl::StrContains(line, "UndefinedBehavior")) {
      std::vector<std::string> words = absl::StrSplit(line, ' ');
      words.resize(4);
      diagnosis = {"sanitizer", Concat(words[1], " ", words[2]), PlaceOfReport(words[3])};
    }
  }
  return diagnosis;
}

Diagnosis DiagnoseSignal(int signal, bool null_pointer, const std::string& place) {
  switch (signal) {
    case SIGSEGV:
      return {"segfault", null_pointer ? "a null pointer was used" : "segmentation fault", place};
    case SIGABRT:
      return {"abort", "the process aborted", place};
    case SIGKILL:
      return {kKilledInvariant, "the process got SIGKILL, as when the machine is out of memory"};
    default:
      return {"fatal-signal", Concat("the process got signal ", signal, ": ", strsignal(signal)),
              place};
  }
}

Diagnosis Diagnose(const CrashRecord& crash, int status, std::string_view output,
                   const Limits& limits, const std::string& place) {
  const std::string task = TaskAsPlace(FromFixedText(crash.task));
  switch (crash.cause) {
    case CrashRecord::Cause::kSignal:
      return DiagnoseSignal(crash.signal, crash.null_pointer, place);
    case CrashRecord::Cause::kStackOverflow:
      return {"stack-overflow",
              Concat("the task overflowed its stack of ", crash.stack_bytes / 1024, " KiB",
                     limits.stack_setting == nullptr
                         ? ""
                         : Concat("; if it needs more, call ", limits.stack_setting)),
              task};
    case CrashRecord::Cause::kEndlessLoop:
      return {kHangInvariant,
              Concat("one step has computed for ", limits.hang,
                     "; if that is not an endless loop, raise ", limits.hang_setting),
              task};
    case CrashRecord::Cause::kBlocked:
      return {kHangInvariant,
              Concat("one step has been blocked outside the simulation for ",
                     limits.hang * Limits::kBlockedFactor, ", as on a real lock, sleep or socket"),
              task};
    case CrashRecord::Cause::kStopped:
      return {kHangInvariant,
              Concat("a signal such as SIGSTOP has kept the process stopped for ",
                     limits.hang * Limits::kBlockedFactor),
              task};
    case CrashRecord::Cause::kUnresponsive:
      return {kHangInvariant,
              Concat("the run has not ended ", limits.hang * Limits::kBlockedFactor,
                     " after it blocked the watchdog's signals, took them over or called exec; if "
                     "it needs longer, raise ",
                     limits.hang_setting)};
    case CrashRecord::Cause::kForkReturned:
      return {"fork",
              "the run called fork, and the child process returned into the simulation; a child "
              "must call exec or _exit",
              place};
    case CrashRecord::Cause::kOutOfMemory:
      return {kOutOfMemoryInvariant,
              Concat("the process grew by more than ", limits.memory_mib,
                     " MiB; if the run needs that much, raise ", limits.memory_setting),
              task};
    case CrashRecord::Cause::kSanitizer:
      return DiagnoseSanitizerReport(output);
    default:
      if (WIFSIGNALED(status)) return DiagnoseSignal(WTERMSIG(status), false, place);
      return {"exit", Concat("the process exited with status ", WEXITSTATUS(status)), place};
  }
}

std::span<void* const> FramesOfTheRun(const CrashRecord& crash) {
  const auto* end = std::ranges::find(crash.frames, nullptr);
  const auto* handler = std::find(crash.frames.begin(), end, crash.handler_return);
  return {handler == end ? end : handler + 1, end};
}

}  // namespace

RunResult DiagnoseExit(const CrashRecord& crash, int status, std::string output,
                       const Limits& limits) {
  const Backtrace trace = Symbolize(FramesOfTheRun(crash));
  const Diagnosis diagnosis = Diagnose(crash, status, output, limits, trace.culprit);
  RunResult result = {.output = std::move(output)};
  proto::Failure& failure = *result.outcome.mutable_failure();
  failure.set_invariant(diagnosis.invariant);
  failure.set_message(diagnosis.message);
  failure.set_place(diagnosis.place);
  failure.set_node(FromFixedText(crash.node));
  failure.set_task(FromFixedText(crash.task));
  failure.mutable_backtrace()->Add(trace.frames.begin(), trace.frames.end());
  result.tally.set_runs(1);
  result.tally.set_failed(1);
  if (DependsOnMachine(failure)) return result;

  failure.set_time_ns(crash.time_ns);
  result.outcome.set_steps(crash.steps);
  result.outcome.set_trace_hash(crash.trace_hash);
  result.tally = RunSums{.runs = 1,
                         .failed = 1,
                         .steps = crash.steps,
                         .trace_hash = crash.trace_hash,
                         .simulated_ns = static_cast<std::uint64_t>(crash.time_ns),
                         .deviations = crash.deviations}
                     .ToTally();
  return result;
}

bool DependsOnMachine(const proto::Failure& failure) {
  return failure.invariant() == kOutOfMemoryInvariant || failure.invariant() == kKilledInvariant;
}

bool IsSlowToFail(const proto::Failure& failure) {
  return DependsOnMachine(failure) || failure.invariant() == kHangInvariant;
}

}  // namespace detsim::runner
