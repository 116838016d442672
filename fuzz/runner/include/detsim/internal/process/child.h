// A forked process in which runs can do their worst.

#ifndef DETSIM_INTERNAL_PROCESS_CHILD_H_
#define DETSIM_INTERNAL_PROCESS_CHILD_H_

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "detsim/internal/process/crash_record.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/process/parent_channel.h"
#include "detsim/internal/process/run_result.h"
#include "detsim/internal/process/shared.h"
#include "detsim/internal/process/watchdog.h"

namespace detsim::runner {

struct ChildOptions {
  Limits limits;
  // Otherwise only standard error is kept, which makes talkative runs cheaper.
  bool keep_stdout = true;
  // Makes the heap hand out other addresses, in another order, than in any other child.
  bool scramble_heap = false;
};

// The child, with the processes that it starts, never outlives this object or its thread.
class Child {
 public:
  // The child runs `body` and exits. An exception from it becomes a kError frame.
  static absl::StatusOr<std::unique_ptr<Child>> Start(const ChildOptions& options,
                                                      absl::FunctionRef<void(ParentChannel&)> body);

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Returns when one of `children` has something to Read, on a signal, or after 100 ms.
  static void Await(std::span<Child* const> children);

  void Assign(const Batch& batch) { memory_->mailbox.Assign(batch); }

  // Passes on the frames that have come. Once ended() is true, all have been passed on.
  void Read(absl::FunctionRef<void(Frame, std::string_view)> on_frame);

  bool ended() const { return status_.has_value(); }

  // For a child that ended in the middle of a run. It is an error if the machine's limits did it.
  absl::StatusOr<RunResult> Death() const;

  // The end of what it printed.
  std::string output() const;

 private:
  struct Memory {
    CrashRecord crash;
    Heartbeat heartbeat;
    std::atomic<std::uint64_t> copy_returned;
    Mailbox mailbox;
  };

  explicit Child(const Limits& limits) : limits_(limits) {}

  void ReadOutput();
  void ReadDoorbell();
  bool IsOver();
  void LetFinish();
  void Reap();

  Limits limits_;
  Shared<Memory> memory_;
  pid_t pid_ = -1;
  int doorbell_ = -1;
  int output_pipe_ = -1;
  bool doorbell_ready_ = false;
  bool output_ready_ = false;
  HeartbeatMonitor monitor_;
  std::chrono::steady_clock::time_point monitored_ = std::chrono::steady_clock::now();
  std::optional<int> status_;
  std::string unparsed_;
  std::string output_;
};

// Thrown in a child for an error that, unlike any other exception, is not the scenario's fault.
struct ChildError {
  absl::Status status;
};

template <class T>
T ValueOrChildError(absl::StatusOr<T> result) {
  if (!result.ok()) throw ChildError{result.status()};
  return *std::move(result);
}

// A ChildError, if the run failed for want of memory under a limit that the machine sets.
void ThrowIfLimitIsToBlame(const Verdict& verdict);

absl::Status ErrorInFrame(std::string_view payload);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_CHILD_H_
