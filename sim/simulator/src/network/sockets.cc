#include "detsim/internal/network/sockets.h"

#include "detsim/internal/network/network.h"

namespace detsim::internal {
namespace {

absl::Status NoSuchSocket() { return absl::FailedPreconditionError("the socket is closed"); }

}  // namespace

Sockets::State*& Sockets::BucketOf(const NodeState& node, std::uint16_t port) {
  return buckets_[(node.name_hash + port) & (buckets_.size() - 1)];
}

Sockets::State* Sockets::Find(const NodeState& node, std::uint16_t port) {
  State* socket = BucketOf(node, port);
  while (socket != nullptr && (socket->node != &node || socket->port != port)) {
    socket = socket->next_in_bucket;
  }
  return socket;
}

Sockets::State* Sockets::FindReceiver(const NodeState& node, Address from, Address to) {
  State* unrestricted = nullptr;
  for (State* it = BucketOf(node, to.port); it != nullptr; it = it->next_in_bucket) {
    if (it->node != &node || it->port != to.port) continue;
    if ((it->ip != 0 && it->ip != to.ip) || (it->peer.port != 0 && it->peer != from)) continue;
    if (it->peer.port != 0) return it;
    if (unrestricted == nullptr || (unrestricted->ip == 0 && it->ip != 0)) unrestricted = it;
  }
  return unrestricted;
}

void Sockets::Restrict(IoId id, std::uint32_t ip, Address peer) {
  State& socket = *sockets_.Find(id);
  socket.ip = ip;
  socket.peer = peer;
}

int Sockets::TakeError(IoId id) {
  State* const socket = sockets_.Find(id);
  return socket != nullptr ? std::exchange(socket->error, 0) : 0;
}

// As with an acknowledgement of a segment, the sender hears this from the simulator.
void Sockets::Refuse(const Message& message) {
  State* const sender =
      FindReceiver(*message.from, {message.to_ip, message.to_port}, message.datagram.from);
  if (sender == nullptr || sender->peer.port == 0 || !message.to->powered ||
      network_.partitions().Separates(*message.to, *message.from)) {
    return;
  }
  sender->error = ECONNREFUSED;
  ++sender->errors;
  scheduler_.WakeAll(message.from->pollers);
}

void Sockets::Index(State& socket) {
  socket.next_in_bucket = std::exchange(BucketOf(*socket.node, socket.port), &socket);
}

absl::StatusOr<IoId> Sockets::Open(NodeState& node, std::uint16_t port, Address& bound,
                                   bool shares) {
  if (!node.up) return absl::FailedPreconditionError(Concat(node.name, " is down"));
  if (port != 0 && !shares && Find(node, port) != nullptr) {
    return absl::AlreadyExistsError(Concat("port ", port, " of ", node.name, " is taken"));
  }
  for (std::uint32_t tries = 0; port == 0; ++tries) {
    if (tries == kFirstFreePort) {
      return absl::ResourceExhaustedError(Concat(node.name, " has no free port"));
    }
    const auto next = static_cast<std::uint16_t>(node.last_free_port++ | kFirstFreePort);
    if (Find(node, next) == nullptr) port = next;
  }
  if (2 * sockets_.live() >= buckets_.size()) {
    buckets_.assign(4 * buckets_.size(), nullptr);
    sockets_.ForEach([this](State& open) { Index(open); });
  }
  State& socket = sockets_.Take();
  socket = {.id = socket.id, .node = &node, .port = port};
  Index(socket);
  bound = {node.ip, port};
  return static_cast<IoId>(socket.id);
}

void Sockets::Close(IoId id) {
  State* const socket = sockets_.Find(id);
  if (socket == nullptr) return;
  State** link = &BucketOf(*socket->node, socket->port);
  while (*link != socket) link = &(*link)->next_in_bucket;
  *link = socket->next_in_bucket;
  while (socket->first != nullptr) network_.Recycle(Dequeue(*socket));
  scheduler_.WakeAll(socket->receivers);
  scheduler_.WakeAll(socket->node->pollers);
  sockets_.Give(*socket);
}

void Sockets::CloseAll(const NodeState* node) {
  sockets_.ForEach([&](const State& socket) {
    if (node == nullptr || socket.node == node) Close(static_cast<IoId>(socket.id));
  });
}

absl::Status Sockets::Send(IoId id, Address to, std::string_view payload,
                           const SendOptions& options, Location where) {
  State* const socket = sockets_.Find(id);
  if (socket == nullptr) return NoSuchSocket();
  NodeState* const peer = network_.NodeAt(to.ip, *socket->node);
  Visit visit = scheduler_.actor().PassBy(Verb::kSend, options.label, where);
  visit.object =
      options.object != 0 || peer == nullptr ? options.object : peer->name_hash + to.port;
  visit.writes = options.writes;
  socket->object = visit.object;
  socket->writes = visit.writes;
  const std::uint32_t from_ip = socket->ip == 0 && IsLoopback(to.ip) ? kLoopbackIp : socket->ip;
  network_.Send({visit,
                 options.label,
                 *socket->node,
                 peer,
                 socket->port,
                 to.port,
                 payload,
                 options.meaning,
                 nullptr,
                 {from_ip, to.ip}});
  return absl::OkStatus();
}

absl::Status Sockets::Reply(IoId id, Datagram& request, std::string_view payload, Meaning meaning,
                            Location where) {
  const State* const socket = sockets_.Find(id);
  if (socket == nullptr) return NoSuchSocket();
  Cause& cause = Cause::Of(request);
  Visit visit = VisitAfter(cause, Verb::kReply, cause.label, ++cause.replies);
  visit.where = where;
  network_.Send({visit,
                 cause.label,
                 *socket->node,
                 network_.NodeAt(request.from.ip, *socket->node),
                 socket->port,
                 request.from.port,
                 payload,
                 meaning,
                 nullptr,
                 {IsLoopback(request.from.ip) ? kLoopbackIp : 0, request.from.ip}});
  return absl::OkStatus();
}

Message& Sockets::Dequeue(State& socket) {
  --socket.queued;
  return *std::exchange(socket.first, socket.first->next);
}

absl::Status Sockets::Receive(IoId id, Datagram& out, Duration timeout, const Label& label,
                              Location where) {
  Time deadline = 0;
  // Another task may take the datagram, or close the socket, before this one runs again.
  for (bool stepped = false;; stepped = true) {
    State* const socket = sockets_.Find(id);
    if (socket == nullptr) return NoSuchSocket();
    if (!stepped) deadline = socket->node->clock.Deadline(scheduler_.now(), timeout);
    if (socket->first != nullptr && stepped) {
      Message& message = Dequeue(*socket);
      out.from = message.datagram.from;
      Cause::Of(out) = Cause::Of(message.datagram);
      out.payload.swap(message.datagram.payload);
      network_.Recycle(message);
      return absl::OkStatus();
    }
    if (socket->first != nullptr &&
        scheduler_.InterruptionOf(scheduler_.actor()) == Wakeup::kSignalled) {
      scheduler_.Pass(Verb::kWait, label, socket->object, where);
      continue;
    }
    const Wakeup wakeup = scheduler_.Block({.kind = "a message, at",
                                            .label = label,
                                            .where = where,
                                            .list = &socket->receivers,
                                            .deadline = deadline,
                                            .object = socket->object,
                                            .writes = socket->writes});
    if (wakeup != Wakeup::kSignalled) return StatusOf(wakeup);
  }
}

absl::Status Sockets::Serve(IoId id, absl::FunctionRef<void(Datagram&)> handler, Location where) {
  State* socket = sockets_.Find(id);
  if (socket == nullptr) return NoSuchSocket();
  if (socket->service != nullptr) {
    return absl::FailedPreconditionError("another task is serving the socket");
  }
  Service service{.owner = *this, .handler = handler, .where = where};
  socket->service = &service;
  while (socket->first != nullptr) StartHandler(service, Dequeue(*socket));
  const Wakeup wakeup = scheduler_.Block(
      {.kind = "requests, at", .label = "serve", .where = where, .list = &socket->receivers});

  socket = sockets_.Find(id);
  if (socket != nullptr) socket->service = nullptr;
  scheduler_.tasks().ForEach([&](TaskState& task) {
    if (task.group == &service) scheduler_.Cancel(task);
  });
  if (service.running > 0) {
    scheduler_.Block({.kind = "its handlers, at",
                      .label = "serve",
                      .where = where,
                      .list = &service.draining,
                      .interruptible = false});
  }
  return wakeup == Wakeup::kSignalled ? NoSuchSocket() : StatusOf(wakeup);
}

TaskState* Sockets::StartHandler(Service& service, Message& request) {
  const Cause& cause = Cause::Of(request.datagram);
  // Two captures fit in a TaskBody without an allocation.
  const auto handle = [&service, &request] {
    service.handler(request.datagram);
    service.owner.network_.Recycle(request);
    if (--service.running == 0) service.owner.scheduler_.WakeAll(service.draining);
  };
  TaskState* const task = scheduler_.Start(
      *request.to, {cause.key, cause.label.hash(), cause.label.text()}, handle, service.where);
  if (task == nullptr) return nullptr;
  task->group = &service;
  task->object = cause.object;
  task->writes = cause.writes;
  ++service.running;
  return task;
}

Readiness Sockets::Poll(IoId id) const {
  const State* const socket = sockets_.Find(id);
  if (socket == nullptr) return {.error = EBADF};
  return {.readable = socket->first != nullptr,
          .writable = true,
          .error = socket->error,
          .bytes = socket->first != nullptr ? socket->first->datagram.payload.size() : 0,
          .arrivals = socket->arrivals,
          .changes = socket->errors};
}

const Datagram* Sockets::Peek(IoId id) const {
  const State* const socket = sockets_.Find(id);
  return socket != nullptr && socket->first != nullptr ? &socket->first->datagram : nullptr;
}

void Sockets::Accept(Message& message) {
  State* const socket =
      FindReceiver(*message.to, message.datagram.from, {message.to_ip, message.to_port});
  if (socket == nullptr) {
    Refuse(message);
    return network_.Drop(message, message.to->up ? "nobody listens" : "node is down");
  }
  if (socket->queued == kLongestQueue) return network_.Drop(message, "queue is full");
  TaskState* const receiver = socket->service != nullptr ? StartHandler(*socket->service, message)
                                                         : socket->receivers.first();
  network_.NoteDelivery(message, receiver);
  if (socket->service != nullptr) return;
  message.next = nullptr;
  (socket->first != nullptr ? socket->last->next : socket->first) = &message;
  socket->last = &message;
  ++socket->queued;
  ++socket->arrivals;
  scheduler_.WakeAll(message.to->pollers);
  if (receiver != nullptr) scheduler_.Wake(*receiver);
}

}  // namespace detsim::internal
