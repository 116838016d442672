// One replica is one loop, which handles a packet or a timer at a time.

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "detsim/paxos/paxos.h"
#include "detsim/status_macros.h"
#include "paxos/acceptor.h"

namespace detsim::paxos {
namespace {

class Replica {
 public:
  Replica(Env& env, const Config& config, std::uint32_t index, const Listener& on_apply)
      : env_(env), config_(config), self_(index), on_apply_(on_apply) {}

  absl::Status Run() {
    DETSIM_RETURN_IF_ERROR(acceptor_.Recover());
    DETSIM_ASSIGN_OR_RETURN(socket_, env_.Bind(kPort));
    // It may have granted a lease just before it went down.
    granted_until_ = env_.Now() + config_.lease;
    Follow();
    for (Packet packet;;) {
      if (env_.Now() >= timer_) DETSIM_RETURN_IF_ERROR(role_ == kLeader ? Replicate() : Stand());
      const absl::Status status = socket_.Receive(incoming_, timer_ - env_.Now());
      DETSIM_RETURN_IF_ERROR(env_.Interruption());
      if (status.ok() && packet.ParseFromString(incoming_.payload)) {
        DETSIM_RETURN_IF_ERROR(Handle(packet));
      }
    }
  }

 private:
  enum Role { kFollower, kCandidate, kLeader };

  // What a leader knows of a replica.
  struct Progress {
    std::uint32_t through = 0;
    Instant granted_at = Instant::min();
  };

  struct Session {
    std::uint32_t sequence = 0;  // Of the client's last command that was applied.
    std::uint64_t result = 0;
    std::optional<Datagram> waiting;
    std::uint32_t waiting_for = 0;
  };

  absl::Status Handle(const Packet& packet) {
    highest_ballot_ = std::max(highest_ballot_, packet.ballot());
    if (role_ != kFollower && packet.has_refusal() && packet.ballot() > ballot_) Follow();
    if (packet.has_prepare()) return OnPrepare(packet);
    if (packet.has_promise()) return OnPromise(packet);
    if (packet.has_accept()) return OnAccept(packet);
    if (packet.has_accepted()) return OnAccepted(packet);
    if (packet.has_request()) return OnRequest(packet.request());
    return absl::OkStatus();
  }

  void Follow() {
    role_ = kFollower;
    timer_ = env_.Now() + env_.Jitter("election", config_.lease, config_.lease * 3 / 2);
  }

  // ---- Phase 1: a candidate gathers promises, and with them every value that may be chosen.

  absl::Status Stand() {
    const std::uint64_t count = config_.replicas.size();
    ballot_ = (std::max(highest_ballot_, acceptor_.promised()) / count + 1) * count + self_;
    DETSIM_RETURN_IF_ERROR(acceptor_.StorePromise(ballot_));
    Follow();
    role_ = kCandidate;
    promisers_ = {self_};
    adopted_ = {acceptor_.accepted().lower_bound(applied_), acceptor_.accepted().end()};
    Packet packet = PacketOf(ballot_);
    packet.mutable_prepare()->set_first_slot(applied_);
    for (std::uint32_t peer = 0; peer < count; ++peer) {
      if (peer != self_) DETSIM_RETURN_IF_ERROR(Send(peer, packet, "prepare"));
    }
    return absl::OkStatus();
  }

  absl::Status OnPrepare(const Packet& packet) {
    if (packet.ballot() < acceptor_.promised()) return Refuse();
    if (env_.Now() < granted_until_ && grantee_ != packet.sender()) return absl::OkStatus();
    DETSIM_RETURN_IF_ERROR(acceptor_.StorePromise(packet.ballot()));
    Follow();
    Packet reply = PacketOf(packet.ballot());
    Promise& promise = *reply.mutable_promise();
    for (const auto& [slot, entry] : acceptor_.accepted()) {
      if (slot >= packet.prepare().first_slot()) *promise.add_accepted() = entry;
    }
    env_.Milestone("promised");
    return Reply(incoming_, reply);
  }

  absl::Status OnPromise(const Packet& packet) {
    if (role_ != kCandidate) return absl::OkStatus();
    if (behaviour_.match_promise_to_ballot && packet.ballot() != ballot_) return absl::OkStatus();
    if (behaviour_.count_each_promise_once && std::ranges::count(promisers_, packet.sender()) > 0) {
      return absl::OkStatus();
    }
    promisers_.push_back(packet.sender());
    for (const Entry& entry : packet.promise().accepted()) {
      Entry& best = adopted_.try_emplace(entry.slot(), entry).first->second;
      if (behaviour_.adopt_highest_ballot && entry.ballot() > best.ballot()) best = entry;
    }
    return promisers_.size() < Majority() ? absl::OkStatus() : Lead();
  }

  absl::Status Lead() {
    role_ = kLeader;
    progress_.assign(config_.replicas.size(), {.through = applied_});
    next_slot_ = std::max(applied_, adopted_.empty() ? 0 : adopted_.rbegin()->first + 1);
    recovered_at_ = next_slot_;
    Entries entries;
    for (std::uint32_t slot = applied_; slot < next_slot_; ++slot) {
      Entry& entry = *entries.Add() = adopted_[slot];  // A gap gets a no-op.
      entry.set_slot(slot);
    }
    DETSIM_RETURN_IF_ERROR(acceptor_.StoreAccepted(ballot_, entries));
    return Replicate();
  }

  // ---- Phase 2: the leader sends each replica the slots that it lacks.

  absl::Status Replicate() {
    timer_ = env_.Now() + config_.heartbeat;
    progress_[self_] = {.through = next_slot_, .granted_at = Instant::max()};
    for (std::uint32_t peer = 0; peer < progress_.size(); ++peer) {
      if (peer == self_) continue;
      Packet packet = PacketOf(ballot_);
      Accept& accept = *packet.mutable_accept();
      for (std::uint32_t slot = progress_[peer].through; slot < next_slot_; ++slot) {
        *accept.add_entries() = acceptor_.accepted().at(slot);
      }
      accept.set_chosen(applied_);
      accept.set_sent_ns(LeaseClock().time_since_epoch().count());
      DETSIM_RETURN_IF_ERROR(
          Send(peer, packet, accept.entries().empty() ? Label("heartbeat") : Label("accept")));
    }
    return absl::OkStatus();
  }

  absl::Status OnAccept(const Packet& packet) {
    if (behaviour_.refuse_old_ballots && packet.ballot() < acceptor_.promised()) return Refuse();
    DETSIM_RETURN_IF_ERROR(acceptor_.StoreAccepted(packet.ballot(), packet.accept().entries()));
    grantee_ = packet.sender();
    granted_until_ = env_.Now() + config_.lease;
    Follow();

    const auto is_leaders = [&](std::uint32_t slot) {
      const auto entry = acceptor_.accepted().find(slot);
      return entry != acceptor_.accepted().end() && entry->second.ballot() == packet.ballot();
    };
    while (applied_ < packet.accept().chosen() && acceptor_.accepted().contains(applied_) &&
           (!behaviour_.learn_only_leaders_values || is_leaders(applied_))) {
      DETSIM_RETURN_IF_ERROR(ApplyNext());
    }
    std::uint32_t through = applied_;
    while (is_leaders(through)) ++through;
    Packet reply = PacketOf(packet.ballot());
    reply.mutable_accepted()->set_through(through);
    reply.mutable_accepted()->set_sent_ns(packet.accept().sent_ns());
    return Reply(incoming_, reply);
  }

  absl::Status OnAccepted(const Packet& packet) {
    if (role_ != kLeader || packet.ballot() != ballot_) return absl::OkStatus();
    Progress& peer = progress_[packet.sender()];
    peer.through = packet.accepted().through();
    const Instant sent(Duration(packet.accepted().sent_ns()));
    peer.granted_at = std::max(peer.granted_at, sent);
    while (applied_ < std::min(next_slot_, ReachedByMajority(&Progress::through))) {
      DETSIM_RETURN_IF_ERROR(ApplyNext());
    }
    return absl::OkStatus();
  }

  template <class Value>
  Value ReachedByMajority(Value Progress::* field) const {
    std::vector<Progress> sorted = progress_;
    std::ranges::sort(sorted, std::greater(), field);
    return sorted[Majority() - 1].*field;
  }

  // ---- The counter and its clients.

  absl::Status OnRequest(const Request& request) {
    const Command& command = request.command();
    if (role_ != kLeader) return AnswerWith(incoming_, command.sequence(), std::nullopt);
    if (request.only_reads()) {
      return AnswerWith(incoming_, command.sequence(),
                        MayRead() ? std::optional(counter_) : std::nullopt);
    }
    Session& session = sessions_[command.client()];
    if (command.sequence() < session.sequence) return absl::OkStatus();
    if (command.sequence() == session.sequence) {
      return AnswerWith(incoming_, session.sequence, session.result);
    }
    session.waiting = incoming_;
    session.waiting_for = command.sequence();
    Entries entries;
    Entry& entry = *entries.Add();
    entry.set_slot(next_slot_++);
    *entry.mutable_command() = command;
    DETSIM_RETURN_IF_ERROR(acceptor_.StoreAccepted(ballot_, entries));
    env_.Milestone("proposed");
    return Replicate();
  }

  Instant LeaseClock() {
    return behaviour_.lease_by_monotonic_clock ? env_.Now()
                                               : Instant(env_.WallNow().time_since_epoch());
  }

  bool MayRead() {
    // A clock that is a tenth slow must see the end before one that is a tenth fast.
    const Duration lease = config_.lease * 4 / 5;
    const bool has_lease = LeaseClock() - lease < ReachedByMajority(&Progress::granted_at);
    return (has_lease || !behaviour_.read_needs_lease) &&
           (applied_ >= recovered_at_ || !behaviour_.read_waits_for_recovery);
  }

  absl::Status ApplyNext() {
    const Command& command = acceptor_.accepted().at(applied_).command();
    on_apply_(applied_++, command);
    if (command.client() == 0) return absl::OkStatus();
    Session& session = sessions_[command.client()];
    if (command.sequence() > session.sequence || !behaviour_.skip_repeated_commands) {
      session.sequence = command.sequence();
      session.result = ++counter_;
    }
    if (!session.waiting || session.waiting_for != session.sequence) return absl::OkStatus();
    Datagram request = *std::exchange(session.waiting, std::nullopt);
    return AnswerWith(request, session.sequence, session.result);
  }

  // ---- Packets

  std::size_t Majority() const { return config_.replicas.size() / 2 + 1; }

  Packet PacketOf(std::uint64_t ballot) const {
    Packet packet;
    packet.set_sender(self_);
    packet.set_ballot(ballot);
    return packet;
  }

  absl::Status Send(std::uint32_t peer, const Packet& packet, const Label& label) {
    DETSIM_ASSIGN_OR_RETURN(const Address to, env_.Resolve(config_.replicas[peer], kPort));
    return socket_.Send(to, packet.SerializeAsString(), {.label = label, .meaning = {&packet}});
  }

  absl::Status Reply(Datagram& request, const Packet& packet) {
    return socket_.Reply(request, packet.SerializeAsString(), {&packet});
  }

  absl::Status Refuse() {
    Packet reply = PacketOf(acceptor_.promised());
    reply.mutable_refusal();
    return Reply(incoming_, reply);
  }

  absl::Status AnswerWith(Datagram& request, std::uint32_t sequence,
                          std::optional<std::uint64_t> counter) {
    Packet reply;
    reply.mutable_answer()->set_sequence(sequence);
    reply.mutable_answer()->set_served(counter.has_value());
    reply.mutable_answer()->set_counter(counter.value_or(0));
    return Reply(request, reply);
  }

  Env& env_;
  const Config& config_;
  const Behaviour& behaviour_ = config_.behaviour;
  const std::uint32_t self_;
  const Listener& on_apply_;
  Acceptor acceptor_{env_, behaviour_};
  Socket socket_;
  Datagram incoming_;

  Role role_ = kFollower;
  Instant timer_;  // A leader's next heartbeat, or another's next election.
  std::uint64_t highest_ballot_ = 0;
  std::optional<std::uint32_t> grantee_;  // Until `granted_until_`, no other gets a promise.
  Instant granted_until_ = Instant::min();

  // As a candidate and as a leader.
  std::uint64_t ballot_ = 0;
  std::vector<std::uint32_t> promisers_;
  std::map<std::uint32_t, Entry> adopted_;
  std::vector<Progress> progress_;
  std::uint32_t next_slot_ = 0;
  std::uint32_t recovered_at_ = 0;  // Earlier leaders may have had slots below this chosen.

  std::uint32_t applied_ = 0;
  std::uint64_t counter_ = 0;
  std::map<std::uint32_t, Session> sessions_;
};

}  // namespace

absl::Status RunReplica(Env& env, const Config& config, std::uint32_t index,
                        const Listener& on_apply) {
  return Replica(env, config, index, on_apply).Run();
}

}  // namespace detsim::paxos
