#ifndef DETSIM_INTERNAL_NETWORK_STREAMS_H_
#define DETSIM_INTERNAL_NETWORK_STREAMS_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "detsim/internal/faults/injector.h"
#include "detsim/internal/io.h"
#include "detsim/internal/network/message.h"

namespace detsim::internal {

class Network;

// One node's TCP. It belongs to the machine, so it outlives a process and works while the node is
// paused.
//
// Segments are messages of the Network, and meet its faults. Acknowledgements are not: the sender
// hears from the simulator whether a segment arrived, and how much its peer has read.
class Streams final : public StreamBackend {
 public:
  Streams(Scheduler& scheduler, Injector& injector, Network& network, NodeState& node)
      : scheduler_(scheduler), injector_(injector), network_(network), node_(node) {}

  // ---- The process's side: streams.cc

  IoResult Listen(std::uint16_t port, Address& bound) override;
  IoResult StartConnect(Address to, Address& bound, const IoCall& call) override;
  IoResult AwaitConnected(IoId stream, const IoCall& call) override;
  IoResult Accept(IoId listener, Address& bound, Address& peer, const IoCall& call) override;
  IoResult Read(IoId stream, std::span<char> buffer, ReadMode mode, const IoCall& call) override;
  IoResult Write(IoId stream, std::string_view bytes, const SendOptions& options,
                 const IoCall& call) override;
  IoResult CloseWrite(IoId stream) override;
  Cause Adopt(IoId stream) override;
  void Close(IoId id) override;

  // As Listen, for connections to one of the node's addresses, or to any if `local.ip` is 0.
  IoResult ListenAt(Address local, std::size_t backlog);
  // As StartConnect, from one of the node's addresses.
  IoResult StartConnectFrom(Address local, Address to, const IoCall& call);
  // As Close, but drops what was written, and resets the peer.
  void Reset(IoId stream);

  // Of a stream or a listener. Takes no step. NodeState::pollers are woken when it may change.
  Readiness Poll(IoId id);

  // ---- The network's side: segments.cc

  // Takes a segment that has reached this node.
  void Receive(Message& message);
  // A segment from this node will not be acknowledged.
  void OnLost(const Message& message);

  // The node's tasks must be gone already.
  void OnKill();
  void OnPowerLoss();
  // Forgets everything, and tells nobody.
  void Clear();

 private:
  // Bytes that a stream has taken and its peer's process has not yet read.
  static constexpr std::size_t kWindow = 262'144;
  static constexpr std::size_t kLongestBacklog = 4096;

  struct Piece {
    std::string bytes;  // Empty for the end of the stream.
    Cause cause;
  };

  // A listener, or one end of a connection.
  struct End {
    std::size_t unread() const { return inbox.size() - inbox_start; }
    bool CanRead() const { return unread() > 0 || peer_finished || error != 0; }
    bool CanWrite() const { return error != 0 || finished || (peer_id != 0 && room > 0); }

    IoId id = 0;
    std::uint32_t ip = 0;
    std::uint16_t port = 0;
    WaitList waiters;
    std::uint64_t arrivals = 0;
    std::uint64_t openings = 0;
    std::uint64_t changes = 0;

    bool listens = false;
    std::list<IoId> backlog;
    std::size_t longest_backlog = 0;

    NodeState* peer_node = nullptr;  // Null if no node has the address.
    Address peer;
    IoId peer_id = 0;  // 0 while connecting.
    Cause origin;      // The segment by which this end joined the connection.
    int error = 0;
    bool closed = false;  // It lingers only to deliver what was written.

    std::uint64_t sent = 0;  // Counts pieces.
    std::uint32_t unacknowledged = 0;
    std::size_t room = kWindow;
    bool finished = false;

    std::uint64_t received = 0;
    std::map<std::uint64_t, Piece> early;  // Ahead of one that is late.
    std::string inbox;
    std::size_t inbox_start = 0;
    bool peer_finished = false;
    Cause last_arrived;
    Cause last_read;
  };

  // A segment that the machine sends of its own accord, known by the segment `parent` before it.
  struct Followup {
    Segment segment;
    NodeState* to;
    std::uint16_t from_port;
    std::uint16_t to_port;
    Cause parent;
    Verb verb = Verb::kReply;
    Label label;
    std::string payload;
    Route route;
  };

  End& NewEnd(Address local);
  // A port that nothing listens on, or 0.
  std::uint16_t FreePort();
  bool HasListener(std::uint16_t port) const;
  End* ListenerAt(Address local);
  End* Find(IoId id);
  End* FindOpen(IoId id);
  End* PeerOf(const End& end);
  template <class Ready>
  IoResult Await(IoId id, const char* kind, const IoCall& call, End*& end, Ready ready);
  std::size_t Split(const char* action, std::size_t count, const IoCall& call);
  Segment NextSegment(const End& end, Segment::Type type) const;
  void SendFromTask(const End& end, Segment::Type type, const Visit& visit,
                    const SendOptions& options, std::string_view payload);

  void Notify(End& end, std::uint64_t End::* count = &End::changes);
  void Erase(End& end);
  void Finish(End& end);
  void Abort(End& end);
  void Break(End& end, int error);
  void ProbeFromPeer(const End& end);
  bool EndsCleanly(const End& end);
  void SendControl(End& end, Segment::Type type, const Label& label, const Cause& parent);
  void SendLater(Time delay, Followup followup);
  // Gives the time of the next try, or 0 if there is none.
  Time Retransmit(const Message& message);
  void Refuse(const Message& message);
  void Admit(const Message& message, End& listener);
  void TakePiece(End& end, Message& message);
  void Acknowledge(const Message& message);

  Scheduler& scheduler_;
  Injector& injector_;
  Network& network_;
  NodeState& node_;
  std::map<IoId, End> ends_;
  std::map<std::pair<std::uint16_t, std::uint32_t>, IoId> listeners_;  // By port and address.
  IoId last_id_ = 0;
  std::uint16_t last_free_port_ = 0;
  std::uint32_t boot_ = 0;  // Counts power losses.
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_NETWORK_STREAMS_H_
