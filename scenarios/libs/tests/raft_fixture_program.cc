// raft_fixture_program BUG [workaround]: shows a bug without detsim, on libraft's own cluster for
// tests.

extern "C" {
#include <raft.h>
#include <raft/fixture.h>
}

#include <array>
#include <cstdio>
#include <string_view>

#include "raft_workarounds.h"
#include "require.h"

namespace {

using detsim::raft_scenario::FilterMessages;

constexpr unsigned kOldLeader = 0;
constexpr unsigned kNewLeader = 1;
constexpr unsigned kFollower = 2;
constexpr unsigned kPatienceMs = 10'000;

raft_fixture cluster;
raft_fsm fsm;
decltype(raft_io::send) send_of_fixture = nullptr;

struct raft* Server(unsigned index) { return raft_fixture_get(&cluster, index); }

raft_buffer NewBuffer() { return {raft_calloc(1, 8), 8}; }

void MakeCluster() {
  fsm.version = 1;
  fsm.apply = [](raft_fsm*, const raft_buffer*, void**) { return 0; };
  fsm.snapshot = [](raft_fsm*, raft_buffer** parts, unsigned* count) {
    *parts = static_cast<raft_buffer*>(raft_malloc(sizeof **parts));
    **parts = NewBuffer();
    *count = 1;
    return 0;
  };
  REQUIRE(raft_fixture_initialize(&cluster) == 0);
  for (unsigned i = 0; i <= kFollower; ++i) REQUIRE(raft_fixture_grow(&cluster, &fsm) == 0);
  raft_configuration all;
  REQUIRE(raft_fixture_configuration(&cluster, kFollower + 1, &all) == 0);
  REQUIRE(raft_fixture_bootstrap(&cluster, &all) == 0);
  raft_configuration_close(&all);
}

// Gives the entry's index. A leader may have one at a time.
raft_index Propose(unsigned leader) {
  static std::array<struct raft_apply, kFollower + 1> requests;
  const raft_buffer entry = NewBuffer();
  REQUIRE(raft_apply(Server(leader), &requests.at(leader), &entry, 1, nullptr) == 0);
  return requests.at(leader).index;
}

void AddEntries(unsigned leader, int count) {
  for (int i = 0; i < count; ++i) {
    REQUIRE(raft_fixture_step_until_applied(&cluster, leader, Propose(leader), kPatienceMs));
  }
  raft_fixture_step_until_elapsed(&cluster, 500);
}

void SendLogFromTheStart(bool with_workaround) {
  // Only the follower takes a snapshot, as if the others had crashed before theirs.
  raft_set_snapshot_threshold(Server(kFollower), 4);
  raft_set_snapshot_trailing(Server(kFollower), 2);
  FilterMessages(*Server(kFollower)->io, {.skip_applied_entries = with_workaround});
  REQUIRE(raft_fixture_start(&cluster) == 0);
  raft_fixture_elect(&cluster, kOldLeader);
  AddEntries(kOldLeader, 8);
  static struct raft_transfer transfer;
  REQUIRE(raft_transfer(Server(kOldLeader), &transfer, Server(kNewLeader)->id, nullptr) == 0);

  // A send that fails takes the leader back to what it knows the follower to have: nothing.
  raft_fixture_disconnect(&cluster, kNewLeader, kFollower);
  REQUIRE(raft_fixture_step_until_state_is(&cluster, kNewLeader, RAFT_LEADER, kPatienceMs));
  raft_fixture_step_until_elapsed(&cluster, 200);
  raft_fixture_reconnect(&cluster, kNewLeader, kFollower);
  AddEntries(kNewLeader, 1);
  REQUIRE(raft_last_applied(Server(kFollower)) == raft_last_index(Server(kNewLeader)));
}

void ReplyToNobody(bool with_workaround) {
  // The fixture needs no address, where the libuv transport reads it.
  raft_io& io = *Server(kFollower)->io;
  send_of_fixture = io.send;
  io.send = [](raft_io* self, raft_io_send* request, const raft_message* message,
               raft_io_send_cb done) {
    if (message->server_address == nullptr) std::puts("sends to a null address");
    return send_of_fixture(self, request, message, done);
  };
  FilterMessages(io, {.refuse_unaddressed = with_workaround});
  REQUIRE(raft_fixture_start(&cluster) == 0);
  raft_fixture_elect(&cluster, kOldLeader);
  raft_fixture_set_disk_latency(&cluster, kFollower, kPatienceMs);
  AddEntries(kOldLeader, 1);

  // While its write lasts, the follower stands for election, and gives way to a rival.
  raft_fixture_kill(&cluster, kOldLeader);
  REQUIRE(raft_fixture_step_until_state_is(&cluster, kFollower, RAFT_CANDIDATE, kPatienceMs));
  REQUIRE(raft_fixture_step_until_state_is(&cluster, kFollower, RAFT_FOLLOWER, kPatienceMs));
  raft_fixture_kill(&cluster, kNewLeader);
  raft_set_election_timeout(Server(kFollower), 2 * kPatienceMs);
  Server(kFollower)->follower_state.randomized_election_timeout = 2 * kPatienceMs;
  raft_fixture_step_until_elapsed(&cluster, kPatienceMs);
}

void CountAStaleTail(bool with_workaround) {
  FilterMessages(*Server(kOldLeader)->io, {.acknowledge_only_matches = with_workaround});
  REQUIRE(raft_fixture_start(&cluster) == 0);
  raft_fixture_elect(&cluster, kOldLeader);
  raft_set_election_timeout(Server(kOldLeader), 2 * kPatienceMs);
  for (const unsigned other : {kNewLeader, kFollower}) {
    raft_fixture_saturate(&cluster, kOldLeader, other);
    raft_fixture_saturate(&cluster, other, kOldLeader);
  }
  Propose(kOldLeader);
  REQUIRE(raft_fixture_step_until_state_is(&cluster, kNewLeader, RAFT_LEADER, kPatienceMs));

  // The old leader hears one heartbeat of the new, and nobody hears of the entry that follows it.
  raft_fixture_desaturate(&cluster, kNewLeader, kOldLeader);
  REQUIRE(raft_fixture_step_until_state_is(&cluster, kOldLeader, RAFT_FOLLOWER, kPatienceMs));
  raft_fixture_desaturate(&cluster, kOldLeader, kNewLeader);
  raft_fixture_saturate(&cluster, kNewLeader, kOldLeader);
  raft_fixture_saturate(&cluster, kNewLeader, kFollower);
  if (raft_fixture_step_until_applied(&cluster, kNewLeader, Propose(kNewLeader), 500)) {
    std::puts("commits an entry that no other server has");
  }
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc > 1);
  MakeCluster();
  const bool with_workaround = argc > 2;
  const std::string_view bug = argv[1];
  if (bug == "log-from-the-start") SendLogFromTheStart(with_workaround);
  if (bug == "reply-to-nobody") ReplyToNobody(with_workaround);
  if (bug == "stale-tail-counted") CountAStaleTail(with_workaround);
  REQUIRE(raft_state(Server(kFollower)) == RAFT_FOLLOWER);
}
