#include "process/autopsy.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "detsim/reports/wording.h"
#include "detsim/text.h"
#include "exec/launch.h"
#include "process/backtrace.h"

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
  return reports::ValidUtf8({text.data(), strnlen(text.data(), text.size())});
}

// Where a loop or a recursion is caught is chance, so such failures are told apart by their task.
std::string TaskAsPlace(std::string task) {
  std::erase_if(task, absl::ascii_isdigit);
  task.erase(task.find_last_not_of("-_ ") + 1);
  return task.empty() ? "" : "task " + task;
}

// "a.cc:3:7" as "a.cc:3". Compilers disagree on columns.
std::string WithoutColumn(const std::string& place) {
  return std::ranges::count(place, ':') == 2 ? place.substr(0, place.rfind(':')) : place;
}

// Reads "a.cc:3:7: runtime error: WHAT" or "SUMMARY: AddressSanitizer: WHAT a.cc:3 in F".
Diagnosis DiagnoseSanitizerReport(std::string_view output) {
  Diagnosis diagnosis = {"sanitizer", "a sanitizer ended the process"};
  for (const std::string& line : reports::Lines(output)) {
    if (const std::size_t at = line.find(": runtime error: "); at != std::string::npos) {
      diagnosis = {"sanitizer", line.substr(at + 2), WithoutColumn(line.substr(0, at))};
    } else if (line.starts_with("SUMMARY: ") && !absl::StrContains(line, "UndefinedBehavior")) {
      std::vector<std::string> words = absl::StrSplit(line, ' ');
      words.resize(4);
      diagnosis = {"sanitizer", Concat(words[1], " ", words[2]), WithoutColumn(words[3])};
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

Diagnosis Diagnose(const LastWords& words, int status, std::string_view output,
                   const Limits& limits, const std::string& place) {
  const std::string task = TaskAsPlace(FromFixedText(words.task));
  switch (words.cause) {
    case LastWords::Cause::kSignal:
      return DiagnoseSignal(words.signal, words.null_pointer, place);
    case LastWords::Cause::kStackOverflow:
      return {"stack-overflow",
              Concat("the task overflowed its stack of ", words.stack_bytes / 1024, " KiB",
                     Hosted() ? "" : "; if it needs more, call Sim::SetStackSize"),
              task};
    case LastWords::Cause::kEndlessLoop:
      return {kHangInvariant,
              Concat("one step has computed for ", limits.hang,
                     "; if that is not an endless loop, raise ", limits.hang_setting),
              task};
    case LastWords::Cause::kBlocked:
      return {kHangInvariant,
              Concat("one step has been blocked outside the simulation for ",
                     limits.hang * Limits::kBlockedFactor, ", as on a real lock, sleep or socket"),
              task};
    case LastWords::Cause::kOutOfMemory:
      return {kOutOfMemoryInvariant,
              Concat("the process grew by more than ", limits.memory_mib,
                     " MiB; if the run needs that much, raise ", limits.memory_setting),
              task};
    case LastWords::Cause::kSanitizer:
      return DiagnoseSanitizerReport(output);
    default:
      if (WIFSIGNALED(status)) return DiagnoseSignal(WTERMSIG(status), false, place);
      return {"exit", Concat("the process exited with status ", WEXITSTATUS(status)), place};
  }
}

std::span<void* const> FramesOfTheRun(const LastWords& words) {
  const auto* end = std::ranges::find(words.frames, nullptr);
  const auto* handler = std::find(words.frames.begin(), end, words.handler_return);
  return {handler == end ? end : handler + 1, end};
}

}  // namespace

Ending Autopsy(const LastWords& words, int status, std::string_view output, const Limits& limits) {
  const Backtrace trace = Symbolize(FramesOfTheRun(words));
  const Diagnosis diagnosis = Diagnose(words, status, output, limits, trace.culprit);
  Ending ending;
  proto::Failure& failure = *ending.outcome.mutable_failure();
  failure.set_invariant(diagnosis.invariant);
  failure.set_message(diagnosis.message);
  failure.set_place(diagnosis.place);
  failure.set_node(FromFixedText(words.node));
  failure.set_task(FromFixedText(words.task));
  failure.mutable_backtrace()->Add(trace.frames.begin(), trace.frames.end());
  ending.tally.set_runs(1);
  ending.tally.set_failed(1);
  if (DependsOnMachine(failure)) return ending;

  failure.set_time_ns(words.time_ns);
  ending.outcome.set_steps(words.steps);
  ending.outcome.set_trace_hash(words.trace_hash);
  ending.tally = RunSums{.runs = 1,
                         .failed = 1,
                         .steps = words.steps,
                         .trace_hash = words.trace_hash,
                         .simulated_ns = static_cast<std::uint64_t>(words.time_ns),
                         .deviations = words.deviations}
                     .ToTally();
  return ending;
}

bool DependsOnMachine(const proto::Failure& failure) {
  return failure.invariant() == kOutOfMemoryInvariant || failure.invariant() == kKilledInvariant;
}

bool IsSlowToFail(const proto::Failure& failure) {
  return DependsOnMachine(failure) || failure.invariant() == kHangInvariant;
}

}  // namespace detsim::runner
