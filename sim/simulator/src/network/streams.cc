// The part of a node's TCP that its process calls.

#include "detsim/internal/network/streams.h"

#include <algorithm>

#include "detsim/internal/network/network.h"

namespace detsim::internal {

Streams::End& Streams::NewEnd(Address local) {
  End& end = ends_[++last_id_];
  end.id = last_id_;
  end.ip = local.ip;
  end.port = local.port;
  return end;
}

bool Streams::HasListener(std::uint16_t port) const {
  const auto next = listeners_.lower_bound({port, 0});
  return next != listeners_.end() && next->first.first == port;
}

Streams::End* Streams::ListenerAt(Address local) {
  auto found = listeners_.find({local.port, local.ip});
  if (found == listeners_.end()) found = listeners_.find({local.port, 0});
  return found != listeners_.end() ? Find(found->second) : nullptr;
}

Streams::End* Streams::Find(IoId id) {
  const auto found = ends_.find(id);
  return found != ends_.end() ? &found->second : nullptr;
}

Streams::End* Streams::FindOpen(IoId id) {
  End* const end = Find(id);
  return end != nullptr && !end->closed ? end : nullptr;
}

Streams::End* Streams::PeerOf(const End& end) {
  return end.peer_id != 0 ? network_.StreamsOf(*end.peer_node).Find(end.peer_id) : nullptr;
}

std::uint16_t Streams::FreePort() {
  constexpr std::uint16_t kFirstFree = 32768;
  for (int tries = 0; tries < kFirstFree; ++tries) {
    const auto port = static_cast<std::uint16_t>(last_free_port_++ | kFirstFree);
    if (!HasListener(port)) return port;
  }
  return 0;
}

// Takes at least one step, after which another task may have used or closed the end.
template <class Ready>
IoResult Streams::Await(IoId id, const char* kind, const IoCall& call, End*& end, Ready ready) {
  for (bool stepped = false;; stepped = true) {
    end = FindOpen(id);
    if (end == nullptr) return -EBADF;
    if (ready(*end)) {
      if (stepped) return 0;
      if (scheduler_.InterruptionOf(scheduler_.actor()) == Wakeup::kSignalled) {
        scheduler_.Pass(Verb::kWait, call.label, end->origin.object, call.where);
        continue;
      }
    }
    const Wakeup wakeup = scheduler_.Block({.kind = kind,
                                            .label = call.label,
                                            .where = call.where,
                                            .list = &end->waiters,
                                            .deadline = node_.clock.TrueTimeOf(call.deadline),
                                            .object = end->origin.object});
    if (wakeup != Wakeup::kSignalled) return wakeup == Wakeup::kCancelled ? -ECANCELED : -EAGAIN;
  }
}

// How many of `count` bytes a read or a write moves.
std::size_t Streams::Split(const char* action, std::size_t count, const IoCall& call) {
  if (count < 2 || !injector_.deciding()) return count;
  TaskState& task = scheduler_.actor();
  const Visit visit = task.PassBy(Verb::kChoose, call.label, call.where);
  const Outcome outcome = injector_.Decide(
      visit, node_, SetOf(Kind::kSplit), {Kind::kSplit, static_cast<std::int64_t>(count) - 1},
      [&](const Outcome& split) {
        return Concat("split  ", FullNameOf(task), "'s ", action, " of ", count, " bytes after ",
                      split.amount, "  (", call.label.text(), ")");
      });
  return outcome.amount > 0 ? outcome.amount : count;
}

Segment Streams::NextSegment(const End& end, Segment::Type type) const {
  return {
      .type = type, .boot = boot_, .from_end = end.id, .to_end = end.peer_id, .number = end.sent};
}

// An observer may do anything meanwhile, so `end` must be found again afterwards.
void Streams::SendFromTask(const End& end, Segment::Type type, const Visit& visit,
                           const SendOptions& options, std::string_view payload) {
  Segment segment = NextSegment(end, type);
  segment.first_key = visit.key;
  network_.Send({visit,
                 options.label,
                 node_,
                 end.peer_node,
                 end.port,
                 end.peer.port,
                 payload,
                 options.meaning,
                 &segment,
                 {end.ip, end.peer.ip}});
}

IoResult Streams::Listen(std::uint16_t port, Address& bound) {
  if (port == 0) port = FreePort();
  const IoResult id = ListenAt({0, port}, kLongestBacklog);
  if (id >= 0) bound = {node_.ip, port};
  return id;
}

IoResult Streams::ListenAt(Address local, std::size_t backlog) {
  if (!node_.up) return -ENETDOWN;
  if (local.port == 0 || (local.ip == 0 ? HasListener(local.port) : ListenerAt(local) != nullptr)) {
    return -EADDRINUSE;
  }
  End& listener = NewEnd(local);
  listener.listens = true;
  listener.longest_backlog = std::min(backlog, kLongestBacklog);
  listener.origin.object = node_.name_hash + local.port;
  listeners_[{local.port, local.ip}] = listener.id;
  return listener.id;
}

IoResult Streams::StartConnect(Address to, Address& bound, const IoCall& call) {
  bound = {IsLoopback(to.ip) ? kLoopbackIp : node_.ip, FreePort()};
  return StartConnectFrom(bound, to, call);
}

IoResult Streams::StartConnectFrom(Address local, Address to, const IoCall& call) {
  constexpr Time kConnectLimit = 127'000'000'000;  // Linux's default.
  if (!node_.up) return -ENETDOWN;
  End& end = NewEnd(local);
  end.peer = to;
  end.peer_node = network_.NodeAt(to.ip, node_);
  Visit visit = scheduler_.actor().PassBy(Verb::kSend, call.label, call.where);
  visit.object = end.peer_node != nullptr ? end.peer_node->name_hash + to.port : 0;
  end.origin = end.last_read = {.key = visit.key, .label = call.label, .object = visit.object};
  const IoId id = end.id;
  scheduler_.At(Later(scheduler_.now(), kConnectLimit), [this, id] {
    if (End* const late = Find(id); late != nullptr && late->peer_id == 0) Break(*late, ETIMEDOUT);
  });
  SendFromTask(end, Segment::Type::kConnect, visit, {.label = call.label}, "");
  return id;
}

IoResult Streams::AwaitConnected(IoId stream, const IoCall& call) {
  End* end = nullptr;
  const IoResult result = Await(stream, "a connection, at", call, end,
                                [](const End& it) { return it.peer_id != 0 || it.error != 0; });
  if (result < 0) return result;
  return end->peer_id != 0 ? 0 : -end->error;
}

IoResult Streams::Accept(IoId listener, Address& bound, Address& peer, const IoCall& call) {
  End* end = nullptr;
  const IoResult result = Await(listener, "a connection, at", call, end,
                                [](const End& it) { return !it.backlog.empty() || !it.listens; });
  if (result < 0) return result;
  if (!end->listens) return -EINVAL;
  const End& accepted = *Find(end->backlog.front());
  end->backlog.pop_front();
  bound = {accepted.ip, accepted.port};
  peer = accepted.peer;
  return accepted.id;
}

IoResult Streams::Read(IoId stream, std::span<char> buffer, ReadMode mode, const IoCall& call) {
  End* end = nullptr;
  const IoResult result = Await(stream, "bytes to read, at", call, end,
                                [](const End& it) { return it.CanRead() || it.listens; });
  if (result < 0) return result;
  if (end->listens) return -ENOTCONN;
  if (end->unread() == 0) return end->peer_finished ? 0 : -end->error;
  std::size_t count = std::min(buffer.size(), end->unread());
  if (mode == ReadMode::kSome) count = Split("read", count, call);
  end->inbox.copy(buffer.data(), count, end->inbox_start);
  if (mode == ReadMode::kPeek) return static_cast<IoResult>(count);

  end->last_read = end->last_arrived;
  end->inbox_start += count;
  if (end->inbox_start >= end->unread()) end->inbox.erase(0, std::exchange(end->inbox_start, 0));
  if (End* const writer = PeerOf(*end)) {
    const bool was_full = writer->room == 0;
    writer->room += count;
    if (was_full) network_.StreamsOf(*end->peer_node).Notify(*writer, &End::openings);
  }
  return static_cast<IoResult>(count);
}

IoResult Streams::Write(IoId stream, std::string_view bytes, const SendOptions& options,
                        const IoCall& call) {
  End* end = nullptr;
  const IoResult result = Await(stream, "room to write, at", call, end, [&](const End& it) {
    return it.CanWrite() || it.listens || bytes.empty();
  });
  if (result < 0) return result;
  if (end->error != 0) return -end->error;
  if (end->finished || end->listens) return -EPIPE;
  if (bytes.empty()) return 0;
  const std::size_t count = Split("write", std::min(bytes.size(), end->room), call);
  Visit visit = scheduler_.actor().PassBy(options.is_reply ? Verb::kReply : Verb::kSend,
                                          options.label, call.where);
  visit.object = options.object != 0 ? options.object : end->origin.object;
  visit.writes = options.writes;
  SendFromTask(*end, Segment::Type::kData, visit, options, bytes.substr(0, count));
  end = Find(stream);
  if (end != nullptr) {
    ++end->sent;
    ++end->unacknowledged;
    end->room -= count;
  }
  return static_cast<IoResult>(count);
}

IoResult Streams::CloseWrite(IoId stream) {
  End* const end = FindOpen(stream);
  if (end == nullptr) return -EBADF;
  if (end->peer_id == 0 || end->error != 0) return -ENOTCONN;
  Finish(*end);
  return 0;
}

void Streams::Close(IoId id) {
  End* const end = FindOpen(id);
  if (end == nullptr) return;
  if (end->listens) {
    listeners_.erase({end->port, end->ip});
    for (const IoId waiting : end->backlog) Abort(*Find(waiting));
  }
  if (end->peer_id == 0 || end->error != 0 || end->unread() > 0) return Abort(*end);
  end->closed = true;
  Finish(*end);
  Notify(*end);
  if (end->unacknowledged == 0) Erase(*end);
}

void Streams::Reset(IoId stream) {
  if (End* const end = FindOpen(stream)) Abort(*end);
}

Cause Streams::Adopt(IoId stream) {
  constexpr Label kHandler = "handler";
  const End* const end = FindOpen(stream);
  if (end == nullptr) return {};
  TaskState& task = scheduler_.blocker();
  task.task = scheduler_.tracer().NamePath(end->last_read.key, Verb::kSpawn, kHandler.text(),
                                           kHandler.hash(), 1);
  task.sites.Clear();
  return end->last_read;
}

Readiness Streams::Poll(IoId id) {
  const End* const end = FindOpen(id);
  if (end == nullptr) return {.error = EBADF};
  if (end->listens) return {.readable = !end->backlog.empty(), .arrivals = end->arrivals};
  return {.readable = end->CanRead(),
          .writable = end->CanWrite(),
          .connected = end->peer_id != 0,
          .peer_finished = end->peer_finished,
          .hung_up = end->error != 0 || (end->finished && end->peer_finished),
          .error = end->error,
          .bytes = end->unread(),
          .arrivals = end->arrivals,
          .openings = end->openings,
          .changes = end->changes};
}

}  // namespace detsim::internal
