// Unix sockets. Both ends are in the node's one process, so nothing crosses the network.

#include <sys/un.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

#include "absl/strings/str_cat.h"
#include "calls/overlay.h"
#include "calls/paths.h"
#include "calls/sockets.h"

namespace detsim::internal::posix {
namespace {

class UnixSocket;

struct UnixNames {
  // By an abstract name, with its leading zero, or by the number of a file's inode.
  std::map<std::string, std::weak_ptr<UnixSocket>> bound;
  int made_up = 0;
};

std::string UnixNameOf(std::string_view path) { return BytesOf(sa_family_t{AF_UNIX}).append(path); }

// An abstract name keeps its leading zero, and a path loses its trailing ones.
IoResult ParseUnixName(std::string_view name, std::string& path) {
  if (!name.starts_with(UnixNameOf("")) || name.size() > sizeof(sockaddr_un)) return -EINVAL;
  path = name.substr(sizeof(sa_family_t));
  if (!path.starts_with('\0')) path.resize(std::min(path.size(), path.find('\0')));
  return 0;
}

class UnixSocket final : public Endpoint, public std::enable_shared_from_this<UnixSocket> {
 public:
  UnixSocket(Thread& thread, int its_type) : Endpoint(thread, AF_UNIX, its_type) {}
  ~UnixSocket() override {
    const std::shared_ptr<UnixSocket> peer = peer_.lock();
    if (peer != nullptr && type != SOCK_DGRAM) {
      peer->shut_for_reading_ = peer->shut_for_writing_ = true;
      if (!inbox_.empty() || awaits_accept_) peer->error_ = ECONNRESET;
      ++peer->edges_.changes;
    }
    if (peer != nullptr || !name_.empty()) WakePollers(node_);
  }

  void Join(const std::shared_ptr<UnixSocket>& other) {
    peer_ = other;
    peer_name_ = other->name_;
    connected_ = true;
  }

  IoResult Bind(Thread& thread, std::string_view name) override {
    std::string path;
    if (const IoResult error = ParseUnixName(name, path)) return error;
    if (!name_.empty()) return -EINVAL;
    auto& names = process_.StateOf<UnixNames>();
    if (path.empty()) path = '\0' + absl::StrCat(absl::Hex(++names.made_up, absl::kZeroPad5));
    if (path.starts_with('\0')) {
      if (!names.bound[path].expired()) return -EADDRINUSE;
      names.bound[name_ = path] = weak_from_this();
      return 0;
    }
    return WithPath(thread, AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, [&](const auto& file) {
      const IoResult result = MakeNode(thread, file, S_IFSOCK | ACCESSPERMS);
      if (result < 0) return result == -EEXIST ? -EADDRINUSE : result;
      names.bound[Concat(Overlay(thread).OnDisk(file)->number)] = weak_from_this();
      name_ = path + '\0';
      return result;
    });
  }

  IoResult Listen(std::size_t backlog) override {
    if (type == SOCK_DGRAM) return -EOPNOTSUPP;
    if (name_.empty() || connected_) return -EINVAL;
    longest_backlog_ = backlog;
    return 0;
  }

  IoResult Accept(Thread& thread, std::shared_ptr<Endpoint>& accepted) override {
    if (type == SOCK_DGRAM) return -EOPNOTSUPP;
    if (!IsListening()) return -EINVAL;
    thread.Step(object_);
    const IoResult ended =
        AwaitCondition(thread, "a connection in", DeadlineOf(thread, 0, SO_RCVTIMEO),
                       [&] { return !backlog_.empty() || shut_for_reading_; });
    if (backlog_.empty()) return ended != 0 ? ended : -EINVAL;
    backlog_.front()->awaits_accept_ = false;
    accepted = std::move(backlog_.front());
    backlog_.pop_front();
    WakePollers(node_);
    return 0;
  }

  IoResult Connect(Thread& thread, std::string_view name) override {
    if (type == SOCK_DGRAM && name.starts_with(BytesOf(sa_family_t{AF_UNSPEC}))) {
      return Disconnect(), 0;
    }
    std::weak_ptr<UnixSocket> target;
    if (const IoResult error = Look(thread, name, target)) return error;
    if (type == SOCK_DGRAM) {
      return target.lock()->TakesFrom(*this) ? (Join(target.lock()), 0) : -EPERM;
    }
    const auto refuses = [&] {
      const auto listener = target.lock();
      return listener == nullptr || !listener->IsListening() || listener->shut_for_reading_;
    };
    const IoResult ended =
        AwaitCondition(thread, "a connection in", DeadlineOf(thread, 0, SO_SNDTIMEO), [&] {
          return refuses() || target.lock()->backlog_.size() < target.lock()->longest_backlog_;
        });
    if (ended != 0 || refuses()) return ended != 0 ? ended : -ECONNREFUSED;
    if (connected_ || IsListening()) return connected_ ? -EISCONN : -EINVAL;
    const std::shared_ptr<UnixSocket> listener = target.lock();
    const auto& far = listener->backlog_.emplace_back(std::make_shared<UnixSocket>(thread, type));
    far->name_ = listener->name_;
    far->awaits_accept_ = true;
    far->Join(shared_from_this());
    Join(far);
    listener->Notify(listener->edges_.arrivals);
    return 0;
  }

  IoResult Shut(bool reading, bool writing) override {
    ShutOwnSide(reading, writing);
    const std::shared_ptr<UnixSocket> peer = peer_.lock();
    if (peer != nullptr && type != SOCK_DGRAM) peer->ShutOwnSide(writing, reading);
    return 0;
  }

  IoResult Receive(Thread& thread, std::span<char> buffer, int how, Envelope& from) override {
    if (type != SOCK_DGRAM && !connected_) return type == SOCK_STREAM ? -EINVAL : -ENOTCONN;
    thread.Step(object_);
    const Time deadline = DeadlineOf(thread, how, SO_RCVTIMEO);
    const bool peeks = (how & MSG_PEEK) != 0;
    std::size_t got = 0;
    do {
      const IoResult ended = AwaitCondition(thread, "something to read in", deadline,
                                            [&] { return !inbox_.empty() || shut_for_reading_; });
      if (inbox_.empty()) {
        if (got > 0) break;
        if (type == SOCK_DGRAM && deadline == 0 && ended == 0) return -EAGAIN;
        return ended != 0 ? ended : -TakeError();
      }
      if (type != SOCK_STREAM) return TakePacket(buffer, peeks, from);
      got += TakeBytes(buffer.subspan(got), peeks, from);
    } while ((how & MSG_WAITALL) != 0 && !peeks && got < buffer.size() && from.rights.empty());
    return static_cast<IoResult>(got);
  }

  IoResult Send(Thread& thread, std::string_view bytes, int how, Envelope to) override {
    thread.Step(object_);
    std::weak_ptr<UnixSocket> target = peer_;
    if (type == SOCK_STREAM && !to.name.empty()) return connected_ ? -EISCONN : -EOPNOTSUPP;
    if (type == SOCK_DGRAM && !to.name.empty()) {
      if (const IoResult error = Look(thread, to.name, target)) return error;
    } else if (!connected_) {
      return -ENOTCONN;
    }
    if (type != SOCK_STREAM && bytes.size() > kCapacity) return -EMSGSIZE;
    const Time deadline = DeadlineOf(thread, how, SO_SNDTIMEO);
    std::size_t sent = 0;
    do {
      IoResult ended = AwaitCondition(thread, "room to write in", deadline, [&] {
        const auto receiver = target.lock();
        return shut_for_writing_ || receiver == nullptr || receiver->shut_for_reading_ ||
               receiver->load_ < kCapacity;
      });
      const std::shared_ptr<UnixSocket> receiver = target.lock();
      if (ended == 0) ended = CheckReceiver(receiver.get());
      if (ended != 0) return sent > 0 ? static_cast<IoResult>(sent) : ended;
      const std::string_view part =
          bytes.substr(sent, type == SOCK_STREAM ? kCapacity - receiver->load_ : bytes.size());
      if (part.empty() && type == SOCK_STREAM) break;
      receiver->Deliver({std::string(part), {name_, std::exchange(to.rights, {})}});
      sent += part.size();
    } while (sent < bytes.size());
    return static_cast<IoResult>(sent);
  }

  Polled Poll() override {
    Polled polled = edges_;
    const std::shared_ptr<UnixSocket> peer = peer_.lock();
    if (!inbox_.empty()) polled.bytes = type == SOCK_STREAM ? load_ : inbox_.front().bytes.size();
    if (!inbox_.empty() || !backlog_.empty()) polled.events |= POLLIN;
    if (!IsListening() && (peer == nullptr || peer->HasAmpleRoom())) polled.events |= POLLOUT;
    if (shut_for_reading_) polled.events |= POLLIN | POLLRDHUP;
    if (shut_for_reading_ && shut_for_writing_) polled.events |= POLLHUP;
    if (type != SOCK_DGRAM && !connected_ && !IsListening()) polled.events |= POLLHUP;
    if (error_ != 0) polled.events |= POLLERR;
    if (peer != nullptr) openings_ = peer->drains_;
    polled.openings = openings_;
    return polled;
  }

  std::string LocalName() const override { return UnixNameOf(name_); }
  std::string PeerName() const override { return UnixNameOf(peer_name_); }
  bool IsConnected() override { return connected_; }
  bool IsListening() const override { return longest_backlog_ > 0; }
  int TakeError() override { return std::exchange(error_, 0); }

 private:
  static constexpr std::size_t kCapacity = 212'992;  // Linux's default.
  static constexpr std::size_t kPacketOverhead = 768;

  struct Packet {
    std::string bytes;
    Envelope envelope;
  };

  // Only what is on the node's disk can be reached. A search for anything else takes no step, since
  // the C library looks for its daemons with its own locks held.
  IoResult Look(Thread& thread, std::string_view name, std::weak_ptr<UnixSocket>& target) {
    std::string key;
    if (const IoResult error = ParseUnixName(name, key)) return error;
    if (key.empty()) return -EINVAL;
    if (!key.starts_with('\0')) {
      const IoResult error = WithPath(thread, AT_FDCWD, key.c_str(), 0, [&](const auto& path) {
        const InodePtr file = Overlay(thread).OnDisk(path);
        if (file != nullptr) key = Concat(file->number);
        return file != nullptr ? 0 : -ENOENT;
      });
      if (error < 0) return thread.Spin(/*is_waiting=*/true), error;
    }
    thread.Step(object_);
    target = process_.StateOf<UnixNames>().bound[key];
    if (target.expired()) return -ECONNREFUSED;
    return target.lock()->type == type ? 0 : -EPROTOTYPE;
  }

  bool TakesFrom(const UnixSocket& sender) const {
    return !connected_ || peer_.lock().get() == &sender;
  }

  IoResult CheckReceiver(const UnixSocket* receiver) {
    if (shut_for_writing_ || (receiver != nullptr && receiver->shut_for_reading_)) return -EPIPE;
    if (receiver != nullptr) return receiver->TakesFrom(*this) ? 0 : -EPERM;
    if (peer_.expired()) Disconnect();
    return -ECONNREFUSED;
  }

  void Disconnect() {
    peer_.reset();
    connected_ = false;
  }

  void ShutOwnSide(bool reading, bool writing) {
    shut_for_reading_ = shut_for_reading_ || reading;
    shut_for_writing_ = shut_for_writing_ || writing;
    Notify(edges_.changes);
  }

  void Notify(std::uint64_t& count) {
    ++count;
    WakePollers(node_);
  }

  // As on Linux, a writer is told of room only once most of it is free.
  bool HasAmpleRoom() const { return load_ <= kCapacity / 4; }

  void Deliver(Packet packet) {
    load_ += packet.bytes.size() + (type == SOCK_STREAM ? 0 : kPacketOverhead);
    inbox_.push_back(std::move(packet));
    Notify(edges_.arrivals);
  }

  void Unload(std::size_t bytes) {
    load_ -= bytes;
    if (HasAmpleRoom()) ++drains_;
    WakePollers(node_);
  }

  static void Open(const Packet& packet, Envelope& from) {
    from = packet.envelope;
    if (!from.name.empty()) from.name = UnixNameOf(from.name);
  }

  IoResult TakePacket(std::span<char> buffer, bool peeks, Envelope& from) {
    const std::size_t size = inbox_.front().bytes.size();
    inbox_.front().bytes.copy(buffer.data(), buffer.size());
    Open(inbox_.front(), from);
    if (!peeks) {
      inbox_.pop_front();
      Unload(size + kPacketOverhead);
    }
    return static_cast<IoResult>(size);
  }

  // It stops after the bytes that bring descriptors.
  std::size_t TakeBytes(std::span<char> buffer, bool peeks, Envelope& from) {
    std::size_t got = 0;
    for (auto it = inbox_.begin();
         it != inbox_.end() && got < buffer.size() && from.rights.empty();) {
      const std::size_t count = it->bytes.copy(&buffer[got], buffer.size() - got);
      got += count;
      Open(*it, from);
      if (!peeks) {
        it->bytes.erase(0, count);
        it->envelope.rights.clear();
      }
      it = it->bytes.empty() ? inbox_.erase(it) : std::next(it);
    }
    if (!peeks) Unload(got);
    return got;
  }

  std::string name_;  // As in sun_path. Empty if it has none.
  std::string peer_name_;
  std::weak_ptr<UnixSocket> peer_;
  bool connected_ = false;
  bool awaits_accept_ = false;
  bool shut_for_reading_ = false;
  bool shut_for_writing_ = false;
  int error_ = 0;

  std::deque<Packet> inbox_;
  std::size_t load_ = 0;  // Of the inbox, against kCapacity.
  std::deque<std::shared_ptr<UnixSocket>> backlog_;
  std::size_t longest_backlog_ = 0;

  Polled edges_;
  std::uint64_t drains_ = 0;    // Reads that left ample room.
  std::uint64_t openings_ = 0;  // The peer's, as last seen.
};

}  // namespace

std::shared_ptr<Endpoint> NewUnixSocket(Thread& thread, int type) {
  return std::make_shared<UnixSocket>(thread, type);
}

std::pair<std::shared_ptr<Endpoint>, std::shared_ptr<Endpoint>> NewUnixPair(Thread& thread,
                                                                            int type) {
  const auto one = std::make_shared<UnixSocket>(thread, type);
  const auto other = std::make_shared<UnixSocket>(thread, type);
  one->Join(other);
  other->Join(one);
  return {one, other};
}

}  // namespace detsim::internal::posix
