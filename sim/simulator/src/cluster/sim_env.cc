#include "cluster/sim_env.h"

#include "run/world.h"

namespace detsim::internal {

std::string_view SimEnv::node_name() const { return node_.name; }

TaskId SimEnv::StartTask(std::string_view name, TaskBody body, Location where) {
  if (!node_.up) return 0;
  const TaskState* const task = world_.scheduler.Spawn(node_, name, std::move(body), where);
  return task != nullptr ? task->id : 0;
}

absl::Status SimEnv::JoinTask(TaskId task, bool interruptible, Location where) {
  TaskState* const joined = world_.scheduler.Find(task);
  if (joined == nullptr) return absl::OkStatus();
  const std::atomic<TaskId> holder = task;
  return StatusOf(world_.scheduler.Block({.kind = "a task",
                                          .label = "join",
                                          .where = where,
                                          .list = &joined->joiners,
                                          .interruptible = interruptible,
                                          .holder = &holder}));
}

void SimEnv::CancelTask(TaskId task) {
  if (TaskState* const found = world_.scheduler.Find(task)) world_.scheduler.Cancel(*found);
}

bool SimEnv::TaskFinished(TaskId task) { return world_.scheduler.Find(task) == nullptr; }

TaskId SimEnv::CurrentTask() { return world_.scheduler.actor().id; }

InterruptScope& SimEnv::CurrentScope() { return world_.scheduler.actor().scope; }

absl::Status SimEnv::Interruption() {
  const Wakeup interruption = world_.scheduler.InterruptionOf(world_.scheduler.actor());
  // A step, so that a loop which retries an interrupted call meets the step limit.
  if (interruption != Wakeup::kSignalled) world_.scheduler.Pass(Verb::kPass, "interrupted", 0, {});
  return StatusOf(interruption);
}

void SimEnv::Yield(const Label& label, Location where) { world_.scheduler.Yield(label, where); }

void SimEnv::Touch(const Label& label, ObjectId object, Location where) {
  if (object == 0 && world_.scheduler.current() != nullptr) {
    if (world_.tracer.wants_events()) {
      world_.tracer.Note(Event::POINT, &node_, label.text(), "", where);
    }
    world_.traps.AtPoint(label, where);
  }
  world_.scheduler.Pass(Verb::kPass, label, object, where);
}

absl::Status SimEnv::WaitOnWord(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                                const WordWait& wait) {
  if (word.load(std::memory_order_relaxed) != value) return absl::OkStatus();
  return StatusOf(world_.scheduler.Block({.kind = wait.kind,
                                          .label = wait.label,
                                          .where = wait.where,
                                          .list = &world_.scheduler.ListForWord(&word),
                                          .deadline = node_.clock.TrueTimeOf(wait.deadline),
                                          .interruptible = wait.interruptible,
                                          .object = wait.object,
                                          .holder = wait.holder,
                                          .word = &word}));
}

void SimEnv::WakeWord(const std::atomic<std::uint32_t>& word, bool all) {
  world_.scheduler.WakeWord(&word, all);
}

Instant SimEnv::Now() { return node_.clock.Monotonic(world_.scheduler.now()); }

WallTime SimEnv::WallNow() { return node_.clock.Wall(world_.scheduler.now()); }

absl::Status SimEnv::SleepUntil(Instant time, const Label& label, Location where) {
  const Wakeup wakeup = world_.scheduler.Block(
      {.kind = nullptr, .label = label, .where = where, .deadline = node_.clock.TrueTimeOf(time)});
  return wakeup == Wakeup::kTimedOut ? absl::OkStatus() : StatusOf(wakeup);
}

std::uint64_t SimEnv::Random(const Label& label) {
  const Visit visit = world_.scheduler.actor().PassBy(Verb::kDraw, label, {});
  return Scramble(Mix(world_.random_noise, visit.key));
}

std::uint32_t SimEnv::Choose(const Label& label, std::uint32_t count, Location where) {
  return world_.injector.Choose(node_, label, count, where);
}

absl::StatusOr<Address> SimEnv::Resolve(std::string_view host, std::uint16_t port) {
  const NodeState* const node = host == "localhost" ? &node_ : world_.cluster.Find(host);
  if (node == nullptr) return absl::NotFoundError(Concat("no node is named '", host, "'"));
  return Address{node->ip, port};
}

absl::StatusOr<SocketId> SimEnv::OpenSocket(std::uint16_t port, Address& bound) {
  return world_.sockets.Open(node_, port, bound);
}

void SimEnv::CloseSocket(SocketId socket) { world_.sockets.Close(socket); }

absl::Status SimEnv::SendDatagram(SocketId socket, Address to, std::string_view payload,
                                  const SendOptions& options, Location where) {
  return world_.sockets.Send(socket, to, payload, options, where);
}

absl::Status SimEnv::ReplyToDatagram(SocketId socket, Datagram& request, std::string_view payload,
                                     Meaning meaning, Location where) {
  return world_.sockets.Reply(socket, request, payload, meaning, where);
}

absl::Status SimEnv::ReceiveDatagram(SocketId socket, Datagram& out, Duration timeout,
                                     const Label& label, Location where) {
  const Time deadline = node_.clock.Deadline(world_.scheduler.now(), timeout);
  return world_.sockets.Receive(socket, out, deadline, label, where);
}

absl::Status SimEnv::ServeDatagrams(SocketId socket, absl::FunctionRef<void(Datagram&)> handler,
                                    Location where) {
  return world_.sockets.Serve(socket, handler, where);
}

StreamBackend& SimEnv::stream_backend() { return Streams::Of(node_); }

Disk SimEnv::disk() { return Disk(NodeDisk::Of(node_).process); }

bool SimEnv::LogEnabled(Severity severity) const {
  return world_.tracer.wants_events() || world_.observers.WantsLog(severity);
}

void SimEnv::WriteLog(Severity severity, std::string_view line, Location where) {
  constexpr const char* kNames[] = {"debug", "info", "warning", "error"};
  if (world_.tracer.wants_events()) {
    world_.tracer.Note(Event::LOG, &node_, kNames[static_cast<int>(severity)], line, where);
  }
  for (const auto& [least, observer] : world_.observers.logs) {
    if (severity >= least) observer({node_.name, world_.scheduler.actor().name, severity, line});
  }
}

void SimEnv::Sometimes(const Label& name, bool reached) { world_.checks.Sometimes(name, reached); }

void SimEnv::SetGauge(const Label& name, std::int64_t value) {
  for (const auto& observer : world_.observers.gauges) observer({node_.name, name.text(), value});
}

}  // namespace detsim::internal
