#ifndef DETSIM_COMMIT_BEHAVIOUR_H_
#define DETSIM_COMMIT_BEHAVIOUR_H_

namespace detsim::commit {

// The protocol's protections. Each is read in one place.
struct Behaviour {
  // The shard.
  bool sync_votes = true;
  bool sync_before_ack = true;
  bool exit_on_failed_sync = true;
  bool wait_in_doubt = true;
  bool recover_locks = true;
  bool refuse_late_prepares = true;
  bool match_decision_to_lock = true;
  // The coordinator.
  bool silence_is_no = true;
  bool sync_decisions = true;
  bool log_before_telling = true;
  bool admit_undecided = true;
  bool remember_until_acked = true;
  bool number_by_life = true;
};

}  // namespace detsim::commit

#endif  // DETSIM_COMMIT_BEHAVIOUR_H_
