#ifndef DETSIM_REPAIR_BEHAVIOUR_H_
#define DETSIM_REPAIR_BEHAVIOUR_H_

namespace detsim::repair {

// When a segment's start time is stored.
enum class StartTime {
  kBeforeTrigger,
  kAfterTrigger,    // Reaper 1.0.1.
  kOnNotification,  // Reaper 1.0.0: when the node's START arrives.
};

// The protections in which Reaper's versions differ. By default, all are on.
struct Behaviour {
  // ---- Added upstream.

  StartTime start_time = StartTime::kBeforeTrigger;
  // A record that breaks P1 to P3 is refused. Otherwise it draws a warning.
  bool enforce_preconditions = true;
  // Writing NOT_STARTED deletes the stored end.
  bool reset_clears_end = true;
  // A segment with nothing to repair becomes DONE with both times.
  bool time_empty_repairs = true;
  // A worker that stops waiting aborts a NOT_STARTED segment, as it does a RUNNING one.
  bool abort_unless_done = true;
  // COMPLETE wakes the worker only together with a success or a failure.
  bool wait_for_outcome = true;
  // START counts only while the segment is NOT_STARTED and no outcome has been heard.
  bool ignore_late_start = true;

  // ---- Our own, against races that the upstream fixes leave open.

  // A segment is written only if the row is still as it was read.
  bool conditional_writes = true;
  // Writing RUNNING or DONE without an end deletes the stored one.
  bool advance_clears_end = true;
  // A worker leaves a segment alone that has moved on since the runner listed it.
  bool recheck_state = true;
  // Once a segment is postponed or DONE, that attempt's worker and listener write it no more.
  bool respect_ended_attempts = true;
  // The listener compares command numbers under the monitor, so after the trigger has returned.
  bool match_under_lock = true;
  // The listener acts on a notification again for as long as storage does not answer.
  bool retry_notifications = true;
  // A worker that ends with an error leaves the registry.
  bool deregister_on_error = true;
  // An error ends one step of the sweeper, and not the sweeper.
  bool sweeper_survives_errors = true;
  // A lease belongs to the worker or sweep that took it, and not to the whole process.
  bool lease_per_holder = true;
  // An end is never earlier than its start, whatever has become of the clock.
  bool end_after_start = true;

  // ---- Migrations.

  // The highest script that this version ships.
  int last_script = 11;
  // The script that runs the timestamp fix-up again, or 0.
  int fix_up_script = 11;
  // A migration goes on only once the fix-up's writes have succeeded.
  bool await_fix_up = true;
  // It then scans again, since a write can be applied and still lose to an older Reaper's.
  bool verify_fix_up = true;
};

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_BEHAVIOUR_H_
