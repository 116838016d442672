// Env is everything that code under test may know of the world outside it. Pass it in, as you
// would a logger, and take all threads, time, randomness and I/O from it.

#ifndef DETSIM_ENV_H_
#define DETSIM_ENV_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/disk.h"
#include "detsim/internal/watch.h"
#include "detsim/label.h"
#include "detsim/socket.h"
#include "detsim/stream.h"
#include "detsim/task.h"
#include "detsim/text.h"
#include "detsim/time.h"

namespace detsim {

enum class Severity { kDebug, kInfo, kWarning, kError };

namespace internal {

// Lets Env::Log take the caller's location ahead of its parameter pack.
struct LogSite {
  // NOLINTNEXTLINE(google-explicit-constructor)
  LogSite(Severity level, Location location = Location::current())
      : severity(level), where(location) {}
  Severity severity;
  Location where;
};

struct SelectAccess;

using DescribeChoice = absl::FunctionRef<std::string(std::uint32_t value)>;

// What can interrupt the calling task at present.
struct InterruptScope {
  Instant deadline = kNever;
  bool ignores_cancel = false;
};

// A wait on a word of memory, from which locks and channels are built.
struct WordWait {
  const char* kind;  // "mutex", for a deadlock's report.
  const Label& label;
  ObjectId object;
  Location where;
  Instant deadline = kNever;
  bool interruptible = true;
  const std::atomic<TaskId>* holder = nullptr;  // The only task that can end the wait, if any.
};

}  // namespace internal

// One process's view of the world. All of its tasks share it.
//
// Calls block as they would on a thread. A blocking call that returns a status is interruptible:
// it gives CANCELLED once its task has been cancelled, and DEADLINE_EXCEEDED once an enclosing
// WithTimeout has run out. Tasks, sockets, files and locks must not outlive their Env.
//
// Only detsim's own back ends derive from Env: later versions may add virtual functions.
class Env {
 public:
  Env(const Env&) = delete;
  Env& operator=(const Env&) = delete;
  virtual ~Env() = default;

  // The name by which other nodes resolve this one.
  virtual std::string_view node_name() const = 0;

  // ---- Tasks

  // Starts `body` as a new task. Does not block. The name identifies the task in replay files, so
  // make it say which piece of work this is ("worker-7" for segment 7), not when it started.
  // An exception that leaves `body` ends the process, or fails the simulated run.
  Task Spawn(std::string_view name, TaskBody body, Location where = Location::current()) {
    return {this, StartTask(name, std::move(body), where)};
  }

  // Lets every other ready task run first.
  virtual void Yield(const Label& label = "yield", Location where = Location::current()) = 0;

  // Marks a place where a real thread could be held up. A search may switch tasks, stall or crash
  // here, and a story may pause here. Costs nothing in production.
  void Point(const Label& label, Location where = Location::current()) {
    SchedulingPoint(label, /*object=*/0, where);
  }

  // What an interruptible call would fail with now, or OK.
  virtual absl::Status Interruption() = 0;

  // Runs `work` in the calling task and returns its result. Interruptible calls inside it fail
  // once `timeout` has passed. The earliest of nested timeouts applies.
  template <class Work>
  decltype(auto) WithTimeout(Duration timeout, Work&& work) {
    const Instant deadline = After(Now(), timeout);
    const ScopeRestorer restorer(CurrentScope());
    if (deadline < restorer.scope.deadline) restorer.scope.deadline = deadline;
    return std::forward<Work>(work)();
  }

  // Runs `work` out of reach of cancellation and of enclosing timeouts, as cleanup often must be.
  template <class Work>
  decltype(auto) Uninterrupted(Work&& work) {
    const ScopeRestorer restorer(CurrentScope());
    restorer.scope = {.deadline = kNever, .ignores_cancel = true};
    return std::forward<Work>(work)();
  }

  // ---- Time

  virtual Instant Now() = 0;
  virtual WallTime WallNow() = 0;

  // Blocks for at least `duration` by this node's monotonic clock.
  absl::Status Sleep(Duration duration, const Label& label = "sleep",
                     Location where = Location::current()) {
    return SleepUntil(After(Now(), duration), label, where);
  }
  virtual absl::Status SleepUntil(Instant time, const Label& label = "sleep",
                                  Location where = Location::current()) = 0;

  // ---- Randomness. Not for cryptography. Draw once per statement: compilers differ in the order
  // in which they evaluate arguments.

  virtual std::uint64_t Random(const Label& label = "random") = 0;

  // Uniform in [0, bound), or 0 if `bound` is 0.
  std::uint64_t RandomBelow(std::uint64_t bound, const Label& label = "random") {
    return internal::ScaleBelow(Random(label), bound);
  }

  // A length from `least` to `most`, for a randomized timeout or backoff. It is uniformly random,
  // but a search may steer it, and a failure lists the ones that mattered. Throws
  // std::invalid_argument unless 0 <= least <= most.
  Duration Jitter(const Label& label, Duration least, Duration most,
                  Location where = Location::current());

  // A number in [0, count) that the search picks. It is 0 in production, once faults have stopped,
  // and most other times, so 0 must be the ordinary case and higher numbers the stranger ones.
  std::uint32_t Choose(const Label& label, std::uint32_t count,
                       Location where = Location::current()) {
    return MakeChoice(label, count, /*describe=*/nullptr, where);
  }
  // As Choose, with words for reports: `describe` says what a number other than 0 stands for, such
  // as "the write timed out and was applied 200s later". Few runs call it, so it must do no more.
  std::uint32_t Choose(const Label& label, std::uint32_t count, internal::DescribeChoice describe,
                       Location where = Location::current()) {
    return MakeChoice(label, count, &describe, where);
  }

  // Rarely true under a search, and never otherwise. Guards a legal but unusual path, such as a
  // tiny batch or an early timeout.
  bool Buggify(const Label& label, Location where = Location::current()) {
    return Choose(label, 2, where) != 0;
  }

  // Names a moment of the protocol, such as "elected", at which a test may aim faults with
  // Faults::After. It has no other effect, and costs nothing in production.
  virtual void Milestone(const Label& name, Location where = Location::current()) = 0;

  // ---- Datagrams

  // Fails with NOT_FOUND for an unknown host.
  virtual absl::StatusOr<Address> Resolve(std::string_view host, std::uint16_t port) = 0;

  // Port 0 picks a free one. Fails with ALREADY_EXISTS if the port is taken.
  absl::StatusOr<Socket> Bind(std::uint16_t port = 0);

  // ---- Streams. Their ports are separate from those of datagrams.

  // Port 0 picks a free one. Fails with ALREADY_EXISTS if the port is taken.
  absl::StatusOr<Listener> Listen(std::uint16_t port = 0);

  // Blocks until the peer's machine answers. Fails with UNAVAILABLE if nothing listens there, or if
  // there is no answer in about two minutes.
  absl::StatusOr<Stream> Connect(Address to, Duration timeout = kForever,
                                 const Label& label = "connect",
                                 Location where = Location::current());
  absl::StatusOr<Stream> Connect(std::string_view host, std::uint16_t port,
                                 Duration timeout = kForever, const Label& label = "connect",
                                 Location where = Location::current());

  // ---- Files

  virtual Disk disk() = 0;

  // ---- Observation. None of these can change a replay, and only Sometimes sways a search.

  // Joins `parts` as Concat does, but only if the line will be read.
  template <class... Parts>
  void Log(internal::LogSite site, const Parts&... parts) {
    if (LogEnabled(site.severity)) WriteLog(site.severity, Concat(parts...), site.where);
  }
  virtual bool LogEnabled(Severity severity) const = 0;

  // Notes that an interesting case has happened. A sweep reports those that no run reached.
  virtual void Sometimes(const Label& name, bool reached = true) = 0;

  // Publishes a measurement of this process, such as a queue's length.
  virtual void SetGauge(const Label& name, std::int64_t value) = 0;

 protected:
  Env() = default;

 private:
  friend class CondVar;
  friend class Mutex;
  friend class Stream;
  friend class Task;
  friend class TaskGroup;
  friend struct internal::SelectAccess;

  struct ScopeRestorer {
    explicit ScopeRestorer(internal::InterruptScope& current) : scope(current), saved(current) {}
    ScopeRestorer(const ScopeRestorer&) = delete;
    ScopeRestorer& operator=(const ScopeRestorer&) = delete;
    ~ScopeRestorer() { scope = saved; }
    internal::InterruptScope& scope;
    internal::InterruptScope saved;
  };

  // The back end's side of the handles above. Each has the contract of the method it serves.

  virtual internal::TaskId StartTask(std::string_view name, TaskBody body, Location where) = 0;
  virtual absl::Status JoinTask(internal::TaskId task, bool interruptible, Location where) = 0;
  virtual void CancelTask(internal::TaskId task) = 0;
  virtual bool TaskFinished(internal::TaskId task) = 0;
  virtual internal::TaskId CurrentTask() = 0;
  virtual internal::InterruptScope& CurrentScope() = 0;

  virtual std::uint32_t MakeChoice(const Label& label, std::uint32_t count,
                                   const internal::DescribeChoice* describe, Location where) = 0;
  // The range is valid.
  virtual Duration DrawJitter(const Label& label, Duration least, Duration most,
                              Location where) = 0;

  // The calling task is about to use `object`, or passes a named point if that is 0.
  virtual void SchedulingPoint(const Label& label, ObjectId object, Location where) = 0;
  // Blocks unless `word` differs from `value`, as a futex does. May return OK for no reason.
  virtual absl::Status WaitOnWord(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                                  const internal::WordWait& wait) = 0;
  virtual void WakeWord(const std::atomic<std::uint32_t>& word, bool all) = 0;
  // Gives the indexes of all that are ready, beginning with the one whose turn it is.
  virtual absl::StatusOr<std::vector<std::size_t>> AwaitAny(
      std::span<const internal::Watched> watched, Instant deadline, const Label& label,
      Location where) = 0;
  virtual void WakeWatchers(const internal::ReadyFlag& flag) = 0;

  virtual absl::StatusOr<internal::IoId> OpenSocket(std::uint16_t port, Address& bound) = 0;
  virtual internal::SocketBackend& socket_backend() = 0;
  virtual internal::StreamBackend& stream_backend() = 0;

  virtual void WriteLog(Severity severity, std::string_view line, Location where) = 0;
};

struct internal::SelectAccess {
  static auto AwaitAny(Env& env, std::span<const Watched> watched, Instant deadline,
                       const Label& label, Location where) {
    return env.AwaitAny(watched, deadline, label, where);
  }
  static void Raise(Env& env, ReadyFlag& flag) {
    if (!flag.ready.exchange(true) && flag.watchers != 0) env.WakeWatchers(flag);
  }
};

}  // namespace detsim

#endif  // DETSIM_ENV_H_
