#include <algorithm>
#include <atomic>
#include <typeinfo>
#include <vector>

#include "cluster/cluster.h"

namespace detsim::internal {
namespace {

class SimEnv final : public Env {
 public:
  SimEnv(Engine& engine, Checks& checks, Traps& traps)
      : engine_(engine), checks_(checks), traps_(traps) {}

  Machine& machine() { return node_; }

  std::string_view node_name() const override { return node_.name; }

  TaskId StartTask(std::string_view name, TaskBody body, Location where) override {
    if (!node_.up) return 0;
    const TaskState* const task = scheduler_.Spawn(node_, name, std::move(body), where);
    return task != nullptr ? task->id : 0;
  }

  absl::Status JoinTask(TaskId task, bool interruptible, Location where) override {
    TaskState* const joined = scheduler_.Find(task);
    if (joined == nullptr) return absl::OkStatus();
    const std::atomic<TaskId> holder = task;
    return StatusOf(scheduler_.Block({.kind = "a task",
                                      .label = "join",
                                      .where = where,
                                      .list = &joined->joiners,
                                      .interruptible = interruptible,
                                      .holder = &holder}));
  }

  void CancelTask(TaskId task) override {
    if (TaskState* const found = scheduler_.Find(task)) scheduler_.Cancel(*found);
  }

  bool TaskFinished(TaskId task) override { return scheduler_.Find(task) == nullptr; }

  TaskId CurrentTask() override { return scheduler_.actor().id; }

  InterruptScope& CurrentScope() override { return scheduler_.actor().scope; }

  absl::Status Interruption() override {
    const Wakeup interruption = scheduler_.InterruptionOf(scheduler_.actor());
    // A step, so that a loop which retries an interrupted call meets the step limit.
    if (interruption != Wakeup::kSignalled) scheduler_.Pass(Verb::kPass, "interrupted", 0, {});
    return StatusOf(interruption);
  }

  void Yield(const Label& label, Location where) override { scheduler_.Yield(label, where); }

  void SchedulingPoint(const Label& label, ObjectId object, Location where) override {
    if (object == 0 && scheduler_.current() != nullptr) {
      scheduler_.Note(Event::POINT, &node_, label.text(), where);
      traps_.AtPoint(label, where);
    }
    scheduler_.Pass(Verb::kPass, label, object, where);
  }

  absl::Status WaitOnWord(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                          const WordWait& wait) override {
    if (word.load(std::memory_order_relaxed) != value) return absl::OkStatus();
    return StatusOf(scheduler_.Block({.kind = wait.kind,
                                      .label = wait.label,
                                      .where = wait.where,
                                      .list = &scheduler_.ListForWord(&word),
                                      .deadline = node_.clock.TrueTimeOf(wait.deadline),
                                      .interruptible = wait.interruptible,
                                      .object = wait.object,
                                      .holder = wait.holder,
                                      .word = &word}));
  }

  void WakeWord(const std::atomic<std::uint32_t>& word, bool all) override {
    scheduler_.WakeWord(&word, all);
  }

  absl::StatusOr<std::vector<std::size_t>> AwaitAny(std::span<const Watched> watched,
                                                    Instant deadline, const Label& label,
                                                    Location where) override {
    const std::size_t turn = scheduler_.actor().PassBy(Verb::kDraw, label, where).occurrence - 1;
    for (bool stepped = false;; stepped = true) {
      std::vector<std::size_t> ready;
      for (std::size_t i = turn; i < turn + watched.size(); ++i) {
        if (IsReady(watched[i % watched.size()])) ready.push_back(i % watched.size());
      }
      if (!ready.empty() && stepped) return ready;
      if (!ready.empty() && scheduler_.InterruptionOf(scheduler_.actor()) == Wakeup::kSignalled) {
        scheduler_.Pass(Verb::kWait, label, node_.name_hash, where);
        continue;
      }
      const Wakeup wakeup = scheduler_.Block({.kind = "one of its sources, at",
                                              .label = label,
                                              .where = where,
                                              .list = &node_.pollers,
                                              .deadline = node_.clock.TrueTimeOf(deadline),
                                              .object = node_.name_hash});
      if (wakeup != Wakeup::kSignalled) return StatusOf(wakeup);
    }
  }

  void WakeWatchers(const ReadyFlag& /*flag*/) override { scheduler_.WakeAll(node_.pollers); }

  Instant Now() override { return node_.clock.Monotonic(scheduler_.now()); }

  WallTime WallNow() override { return node_.clock.Wall(scheduler_.now()); }

  absl::Status SleepUntil(Instant time, const Label& label, Location where) override {
    const Wakeup wakeup = scheduler_.Block({.kind = nullptr,
                                            .label = label,
                                            .where = where,
                                            .deadline = node_.clock.TrueTimeOf(time)});
    return wakeup == Wakeup::kTimedOut ? absl::OkStatus() : StatusOf(wakeup);
  }

  std::uint64_t Random(const Label& label) override {
    return engine_.injector.Draw(scheduler_.actor().PassBy(Verb::kDraw, label, {}).key);
  }

  std::uint32_t MakeChoice(const Label& label, std::uint32_t count, const DescribeChoice* describe,
                           Location where) override {
    return engine_.injector.Choose(node_, label, count, where, describe);
  }

  Duration DrawJitter(const Label& label, Duration least, Duration most, Location where) override {
    return engine_.injector.DrawJitter(node_, label, least, most, where);
  }

  void Milestone(const Label& name, Location where) override {
    checks_.PassMilestone(name);
    node_.AtMilestone(name, where);
  }

  absl::StatusOr<Address> Resolve(std::string_view host, std::uint16_t port) override {
    const NodeState* const node = host == "localhost" ? &node_ : engine_.nodes.Find(host);
    if (node == nullptr) return absl::NotFoundError(Concat("no node is named '", host, "'"));
    return Address{node->ip, port};
  }

  absl::StatusOr<IoId> OpenSocket(std::uint16_t port, Address& bound) override {
    return engine_.network.sockets().Open(node_, port, bound);
  }

  SocketBackend& socket_backend() override { return engine_.network.sockets(); }
  StreamBackend& stream_backend() override { return node_.streams(); }

  Disk disk() override { return Disk(node_.disk().process); }

  bool LogEnabled(Severity severity) const override {
    const auto hears = [severity](const auto& observer) { return severity >= observer.first; };
    return engine_.tracer.wants_events() || std::ranges::any_of(checks_.log_observers, hears);
  }

  void WriteLog(Severity severity, std::string_view line, Location where) override {
    constexpr const char* kNames[] = {"debug", "info", "warning", "error"};
    scheduler_.Note(Event::LOG, &node_, kNames[static_cast<int>(severity)], where, line);
    for (const auto& [least, observer] : checks_.log_observers) {
      if (severity >= least) observer({node_.name, scheduler_.actor().name, severity, line});
    }
  }

  void Sometimes(const Label& name, bool reached) override { checks_.Sometimes(name, reached); }

  void SetGauge(const Label& name, std::int64_t value) override {
    for (const auto& observer : checks_.gauge_observers) observer({node_.name, name.text(), value});
  }

 private:
  bool IsReady(const Watched& watched) {
    if (watched.flag != nullptr) return watched.flag->ready;
    const Descriptor& descriptor = *watched.descriptor;
    if (descriptor.backend() == nullptr) return true;
    Sockets& sockets = engine_.network.sockets();
    const Readiness state = descriptor.backend() == &sockets
                                ? sockets.Poll(descriptor.id())
                                : node_.streams().Poll(descriptor.id());
    return state.error != 0 || (watched.writes ? state.writable : state.readable);
  }

  Engine& engine_;
  Scheduler& scheduler_ = engine_.scheduler;
  Checks& checks_;
  Traps& traps_;
  Machine node_{engine_, *this};
};

}  // namespace

std::unique_ptr<Env> NewSimEnv(Engine& engine, Checks& checks, Traps& traps) {
  return std::make_unique<SimEnv>(engine, checks, traps);
}

Machine* Machine::Of(Env& env) {
  return typeid(env) == typeid(SimEnv) ? &static_cast<SimEnv&>(env).machine() : nullptr;
}

}  // namespace detsim::internal
