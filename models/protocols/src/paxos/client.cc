#include "detsim/paxos/paxos.h"
#include "detsim/status_macros.h"

namespace detsim::paxos {

absl::StatusOr<std::uint64_t> Client::Call(bool only_reads) {
  Packet packet;
  Request& request = *packet.mutable_request();
  request.mutable_command()->set_client(id_);
  request.mutable_command()->set_sequence(++sequence_);
  request.set_only_reads(only_reads);
  DETSIM_ASSIGN_OR_RETURN(Socket socket, env_.Bind());
  for (std::size_t tries = 1;; ++tries, ++target_) {
    absl::StatusOr<std::uint64_t> counter = AskTarget(socket, packet);
    if (counter.ok()) return counter;
    DETSIM_RETURN_IF_ERROR(env_.Interruption());
    if (tries % config_.replicas.size() != 0) continue;
    DETSIM_RETURN_IF_ERROR(env_.Sleep(config_.heartbeat, "back off"));
  }
}

absl::StatusOr<std::uint64_t> Client::AskTarget(Socket& socket, const Packet& packet) {
  const std::string& host = config_.replicas[target_ % config_.replicas.size()];
  const bool only_reads = packet.request().only_reads();
  const Label label = only_reads ? Label("read") : Label("increment");
  DETSIM_ASSIGN_OR_RETURN(const Address address, env_.Resolve(host, kPort));
  DETSIM_RETURN_IF_ERROR(
      socket.Send(address, packet.SerializeAsString(),
                  {.label = label, .writes = !only_reads, .meaning = {.body = &packet}}));
  const Instant deadline = After(env_.Now(), config_.heartbeat);
  for (Datagram datagram;;) {
    DETSIM_RETURN_IF_ERROR(socket.Receive(datagram, deadline - env_.Now(), label));
    Packet reply;
    if (!reply.ParseFromString(datagram.payload) || reply.answer().sequence() != sequence_)
      continue;
    if (reply.answer().served()) return reply.answer().counter();
    if (datagram.from == address) return absl::UnavailableError(Concat(host, " does not lead"));
  }
}

}  // namespace detsim::paxos
