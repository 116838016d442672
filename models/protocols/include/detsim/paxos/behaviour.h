#ifndef DETSIM_PAXOS_BEHAVIOUR_H_
#define DETSIM_PAXOS_BEHAVIOUR_H_

namespace detsim::paxos {

// The protocol's protections. Each is read in one place.
struct Behaviour {
  // The acceptor.
  bool sync_promises = true;
  bool sync_accepts = true;
  bool exit_on_failed_sync = true;
  bool accepting_raises_promise = true;
  bool refuse_old_ballots = true;
  // The proposer.
  bool match_promise_to_ballot = true;
  bool count_each_promise_once = true;
  bool adopt_highest_ballot = true;
  // The learner.
  bool learn_only_leaders_values = true;
  bool skip_repeated_commands = true;
  // Reads under a lease.
  bool read_needs_lease = true;
  bool read_waits_for_recovery = true;
  bool lease_by_monotonic_clock = true;
};

}  // namespace detsim::paxos

#endif  // DETSIM_PAXOS_BEHAVIOUR_H_
