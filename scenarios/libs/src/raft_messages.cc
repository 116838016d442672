// The workarounds that stand between libraft and its transport.

extern "C" {
#include <raft.h>
}

#include <algorithm>
#include <utility>

#include "raft_workarounds.h"

namespace detsim::raft_scenario {
namespace {

// These are the same for every server.
Workarounds in_force;
raft_io transport;
raft_io_recv_cb receive_of_libraft = nullptr;

// While a server handles a leader's message, the last index that it covers.
thread_local raft_index offered = 0;

raft_index LastIndexOf(const raft_message& message) {
  if (message.type == RAFT_IO_INSTALL_SNAPSHOT) return message.install_snapshot.last_index;
  if (message.type != RAFT_IO_APPEND_ENTRIES) return 0;
  return message.append_entries.prev_log_index + message.append_entries.n_entries;
}

// What a server has applied is committed, so its leader has the same entries there.
void DropAppliedEntries(raft_append_entries& append, raft_index applied) {
  const auto dropped = static_cast<unsigned>(std::min<raft_index>(applied, append.n_entries));
  if (append.prev_log_index != 0 || dropped == 0) return;
  append.prev_log_index = dropped;
  append.prev_log_term = append.entries[dropped - 1].term;
  std::shift_left(append.entries, append.entries + append.n_entries, dropped);
  append.n_entries -= dropped;
  if (append.n_entries > 0) return;
  raft_free(append.entries[0].batch);  // It holds the data of all, and libraft would not see it.
  raft_free(std::exchange(append.entries, nullptr));
}

// A log that ends in the leader's term is the leader's. Of any other, only what is committed is,
// and what the leader has just offered.
void AcknowledgeOnlyMatches(raft_append_entries_result& result, const struct raft& server) {
  const raft_log& log = server.log;
  if (result.rejected != 0 || log.front == log.back) return;
  if (log.entries[(log.back + log.size - 1) % log.size].term == result.term) return;
  result.last_log_index = std::min(result.last_log_index, std::max(server.commit_index, offered));
}

void Receive(raft_io* io, raft_message* message) {
  if (in_force.skip_applied_entries && message->type == RAFT_IO_APPEND_ENTRIES) {
    DropAppliedEntries(message->append_entries, static_cast<struct raft*>(io->data)->last_applied);
  }
  offered = LastIndexOf(*message);
  receive_of_libraft(io, message);
  offered = 0;
}

int Send(raft_io* io, raft_io_send* request, const raft_message* original, raft_io_send_cb done) {
  raft_message message = *original;
  if (in_force.refuse_unaddressed && message.server_address == nullptr) return RAFT_NOCONNECTION;
  if (in_force.acknowledge_only_matches && message.type == RAFT_IO_APPEND_ENTRIES_RESULT) {
    AcknowledgeOnlyMatches(message.append_entries_result, *static_cast<struct raft*>(io->data));
  }
  return transport.send(io, request, &message, done);
}

}  // namespace

void FilterMessages(raft_io& io, const Workarounds& workarounds) {
  in_force = workarounds;
  transport = io;
  io.send = Send;
  io.start = [](raft_io* self, unsigned period, raft_io_tick_cb tick, raft_io_recv_cb receive) {
    receive_of_libraft = receive;
    return transport.start(self, period, tick, Receive);
  };
}

}  // namespace detsim::raft_scenario
