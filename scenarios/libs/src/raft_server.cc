#include "raft_server.h"

#include <netdb.h>
#include <uv.h>
extern "C" {
#include <raft.h>
#include <raft/uv.h>
}

#include <array>
#include <csignal>
#include <cstring>
#include <memory>

namespace detsim::raft_scenario {
namespace {

// Small, so that a short run fills segments, takes snapshots and sends them.
constexpr std::size_t kSegmentBytes = 16 << 10;
constexpr unsigned kEntriesPerSnapshot = 16;
constexpr unsigned kTrailingEntries = 8;

template <class T>
raft_buffer BufferOf(const T& value) {
  return {std::memcpy(raft_malloc(sizeof value), &value, sizeof value), sizeof value};
}

// 0.15 takes no names.
std::string AddressOf(const std::string& host) {
  addrinfo* found = nullptr;
  std::array<char, INET_ADDRSTRLEN> dotted = {};
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) == 0) {
    uv_ip4_name(reinterpret_cast<sockaddr_in*>(found->ai_addr), dotted.data(), dotted.size());
    freeaddrinfo(found);
  }
  return std::string(dotted.data()) + ":9000";
}

class Server {
 public:
  explicit Server(const ServerOptions& options) : options_(options) {}

  std::string Run() {
    uv_loop_init(&loop_);
    PrepareDirectory(options_.directory, options_.workarounds);
    if (!Init() || !Bootstrap() || raft_start(&raft_) != 0) {
      return *raft_errmsg(&raft_) != '\0' ? raft_errmsg(&raft_) : io_.errmsg;
    }
    if (raft_.configuration.n == 0) return "it has no configuration, and refuses to bootstrap";
    Listen();
    WatchState();
    uv_run(&loop_, UV_RUN_DEFAULT);
    return "its event loop has ended";
  }

 private:
  struct Pending {
    struct raft_apply apply;
    Server& server;
    sockaddr client;
    std::uint64_t number;
  };

  bool Init() {
    fsm_.version = 1;
    fsm_.data = this;
    fsm_.apply = [](raft_fsm* fsm, const raft_buffer* entry, void** /*result*/) {
      Request request;
      std::memcpy(&request, entry->base, sizeof request);
      if (request.written != 0) static_cast<Server*>(fsm->data)->Set(request.written);
      return 0;
    };
    fsm_.snapshot = [](raft_fsm* fsm, raft_buffer** parts, unsigned* count) {
      *parts = static_cast<raft_buffer*>(
          BufferOf(BufferOf(static_cast<Server*>(fsm->data)->value_)).base);
      *count = 1;
      static_cast<Server*>(fsm->data)->options_.on_milestone(kTakesSnapshot);
      return 0;
    };
    fsm_.restore = [](raft_fsm* fsm, raft_buffer* snapshot) {
      static_cast<Server*>(fsm->data)->Set(*static_cast<const std::uint64_t*>(snapshot->base));
      raft_free(snapshot->base);
      static_cast<Server*>(fsm->data)->options_.on_milestone(kRestoresSnapshot);
      return 0;
    };
    if (raft_uv_tcp_init(&transport_, &loop_) != 0 ||
        raft_uv_init(&io_, &loop_, options_.directory.c_str(), &transport_) != 0) {
      return false;
    }
    FilterMessages(io_, options_.workarounds);
    raft_uv_set_segment_size(&io_, kSegmentBytes);
    const std::string address = AddressOf(options_.hosts[options_.index]);
    if (raft_init(&raft_, &io_, &fsm_, options_.index + 1, address.c_str()) != 0) return false;
    raft_set_snapshot_threshold(&raft_, kEntriesPerSnapshot);
    raft_set_snapshot_trailing(&raft_, kTrailingEntries);
    return true;
  }

  // As libraft's own example does, at each start.
  bool Bootstrap() {
    raft_configuration all;
    raft_configuration_init(&all);
    for (std::size_t i = 0; i < options_.hosts.size(); ++i) {
      raft_configuration_add(&all, i + 1, AddressOf(options_.hosts[i]).c_str(), RAFT_VOTER);
    }
    const int error = raft_bootstrap(&raft_, &all);
    raft_configuration_close(&all);
    return error == 0 || error == RAFT_CANTBOOTSTRAP;
  }

  void Set(std::uint64_t value) { options_.on_value(value_ = value); }

  void Listen() {
    sockaddr_in address = {};
    uv_ip4_addr("0.0.0.0", options_.client_port, &address);
    uv_udp_init(&loop_, &socket_);
    uv_udp_bind(&socket_, reinterpret_cast<sockaddr*>(&address), 0);
    socket_.data = this;
    uv_udp_recv_start(
        &socket_,
        [](uv_handle_t* socket, std::size_t /*suggested*/, uv_buf_t* buffer) {
          Request& request = static_cast<Server*>(socket->data)->received_;
          *buffer = uv_buf_init(reinterpret_cast<char*>(&request), sizeof request);
        },
        [](uv_udp_t* socket, ssize_t size, const uv_buf_t*, const sockaddr* from, unsigned) {
          if (size == sizeof(Request)) static_cast<Server*>(socket->data)->Propose(*from);
        });
  }

  // libraft has no callback for a change of its state, so it is asked after each turn of the loop.
  void WatchState() {
    uv_check_init(&loop_, &watch_);
    watch_.data = this;
    uv_check_start(&watch_, [](uv_check_t* watch) {
      Server& self = *static_cast<Server*>(watch->data);
      if (raft_state(&self.raft_) == RAFT_UNAVAILABLE) {
        self.options_.on_shutdown(raft_errmsg(&self.raft_));
      }
      const raft_id before = self.leader_;
      const char* address = nullptr;
      raft_leader(&self.raft_, &self.leader_, &address);
      if (self.leader_ == 0 || self.leader_ == before) return;
      self.options_.on_milestone(self.leader_ == self.raft_.id ? kElected : kFollows);
    });
  }

  void Propose(const sockaddr& client) {
    if (raft_state(&raft_) != RAFT_LEADER) return Send(client, {.number = received_.number});
    auto* const pending = new Pending{{}, *this, client, received_.number};
    pending->apply.data = pending;
    const raft_buffer entry = BufferOf(received_);
    const auto on_applied = [](struct raft_apply* apply, int error, void* /*result*/) {
      const std::unique_ptr<Pending> done(static_cast<Pending*>(apply->data));
      if (error == 0) done->server.Send(done->client, {done->number, 1, done->server.value_});
    };
    if (raft_apply(&raft_, &pending->apply, &entry, 1, on_applied) != 0) delete pending;
  }

  void Send(const sockaddr& client, Reply reply) {
    const uv_buf_t buffer = uv_buf_init(reinterpret_cast<char*>(&reply), sizeof reply);
    uv_udp_try_send(&socket_, &buffer, 1, &client);
  }

  const ServerOptions& options_;
  uv_loop_t loop_ = {};
  uv_udp_t socket_ = {};
  uv_check_t watch_ = {};
  raft_uv_transport transport_ = {};
  raft_io io_ = {};
  raft_fsm fsm_ = {};
  struct raft raft_ = {};
  raft_id leader_ = 0;
  Request received_;
  std::uint64_t value_ = 0;
};

}  // namespace

std::string RunServer(const ServerOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  return Server(options).Run();
}

}  // namespace detsim::raft_scenario
