#include "variants.h"

#include "checks.h"

namespace detsim::repair {
namespace {

constexpr Behaviour kReaper101 = {.start_time = StartTime::kAfterTrigger,
                                  .reset_clears_end = false,
                                  .time_empty_repairs = false,
                                  .abort_unless_done = false,
                                  .wait_for_outcome = false,
                                  .ignore_late_start = false,
                                  .conditional_writes = false,
                                  .advance_clears_end = false,
                                  .recheck_state = false,
                                  .respect_ended_attempts = false,
                                  .match_under_lock = false,
                                  .retry_notifications = false,
                                  .deregister_on_error = false,
                                  .sweeper_survives_errors = false,
                                  .lease_per_holder = false,
                                  .end_after_start = false,
                                  .fix_up_script = 0,
                                  .await_fix_up = false,
                                  .verify_fix_up = false};

constexpr Behaviour Reaper100() {
  Behaviour behaviour = kReaper101;
  behaviour.start_time = StartTime::kOnNotification;
  behaviour.last_script = 10;
  return behaviour;
}

VariantTable<Behaviour> KnownVariants() {
  return {
      {{"fixed", "reference", {}, "Upstream's later fixes, and our own"}, {}},
      {{"reaper-1.0.0",
        "upstream release",
        {kNoRefusedTransition, kRunFinishes, kSuccessIsKept, kRowsReadable, kRowsPlausible,
         kLeaseIsHeld},
        "As released: the start comes from START, and no later fix is in"},
       Reaper100()},
      {{"reaper-1.0.1",
        "upstream release",
        {kRunFinishes, kNoRefusedTransition, kSuccessIsKept, kRowsReadable, kRowsPlausible,
         kLeaseIsHeld},
        "As released: the start is stored after the trigger, and no later fix is in"},
       kReaper101},

      {{"start-on-notification",
        "upstream bug",
        {kNoRefusedTransition},
        "Only the START notification gives a segment its start"},
       {.start_time = StartTime::kOnNotification}},
      {{"relaxed-preconditions",
        "upstream bug",
        {kRowsReadable},
        "The start comes from START, and a record without one only draws a warning"},
       {.start_time = StartTime::kOnNotification, .enforce_preconditions = false}},
      // Conditional writes would refuse the stale write that exposes the kept end.
      {{"reset-keeps-end",
        "upstream bug",
        {kRowsReadable, kSuccessIsKept, kNoRefusedTransition, kRowsPlausible},
        "A stale NOT_STARTED written over DONE leaves the end stored"},
       {.reset_clears_end = false, .conditional_writes = false}},
      // A start stored before the trigger would make the record legal.
      {{"nothing-to-repair",
        "upstream bug",
        {kNoRefusedTransition},
        "A segment with nothing to repair is finished before it has a start"},
       {.start_time = StartTime::kAfterTrigger, .time_empty_repairs = false}},
      {{"never-started-hang",
        "upstream bug",
        {kRunFinishes},
        "A worker that heard no START leaves its segment registered"},
       {.abort_unless_done = false}},
      {{"complete-before-success",
        "upstream bug",
        {kSuccessIsKept},
        "COMPLETE alone wakes the worker, which aborts a successful repair"},
       {.wait_for_outcome = false}},
      {{"late-start",
        "upstream bug",
        {kNoRefusedTransition},
        "START makes a segment RUNNING whatever its state"},
       {.ignore_late_start = false}},
  };
}

VariantTable<Behaviour> VariantsFoundHere() {
  return {
      {{"unconditional-writes",
        "found here",
        {kSuccessIsKept, kNoRefusedTransition, kRowsPlausible},
        "A late segment write overwrites newer ones"},
       {.conditional_writes = false}},
      {{"unchecked-state",
        "found here",
        {kSuccessIsKept},
        "A worker repairs a segment that was finished after it was listed"},
       {.recheck_state = false}},
      {{"postponed-under-listener",
        "found here",
        {kNoRefusedTransition, kSuccessIsKept},
        "The listener advances a segment that the sweeper has postponed"},
       {.respect_ended_attempts = false}},
      {{"early-notification",
        "found here",
        {kSuccessIsKept},
        "A notification that overtakes the trigger's reply is discarded"},
       {.match_under_lock = false}},
      {{"error-stays-registered",
        "found here",
        {kRunFinishes},
        "A worker that ends with an error leaves its segment registered"},
       {.deregister_on_error = false}},
      {{"sweeper-dies", "found here", {kRunFinishes}, "One error stops the sweeper for good"},
       {.sweeper_survives_errors = false}},
      {{"end-before-start",
        "found here",
        {kRowsPlausible},
        "The end is read from a clock that may have been set back"},
       {.end_after_start = false}},
      // Conditional writes would refuse the stale write that exposes the kept end.
      {{"advance-keeps-end",
        "found here",
        {kRowsReadable, kSuccessIsKept, kRowsPlausible, kNoRefusedTransition},
        "A stale RUNNING written over DONE leaves the end stored"},
       {.conditional_writes = false, .advance_clears_end = false}},
      {{"advance-keeps-end-alone",
        "constructed",
        {},
        "RUNNING leaves a stored end too, but conditional writes let no row have one"},
       {.advance_clears_end = false}},
  };
}

}  // namespace

const VariantTable<Behaviour>& TimestampVariants() {
  static const VariantTable<Behaviour> kTable = Joined(KnownVariants(), VariantsFoundHere());
  return kTable;
}

const VariantTable<Behaviour>& UpgradeVariants() {
  static const VariantTable<Behaviour> kTable = {
      {{"fixed", "reference", {}, "Script 11 runs the fix-up again, and waits for its writes"}, {}},
      {{"runtime-fix-only",
        "upstream bug",
        {kUpgradeHeals},
        "Script 11 is recorded, but nothing calls its fix-up"},
       {.fix_up_script = 0}},
      {{"reused-migration-number",
        "constructed",
        {kUpgradeHeals},
        "The second fix-up is numbered 9, which schema version 10 has already passed"},
       {.last_script = 10, .fix_up_script = 9}},
      {{"unawaited-fix-up",
        "found here",
        {kUpgradeHeals},
        "Script 11 is recorded whether or not the fix-up's writes land"},
       {.await_fix_up = false}},
      {{"shadowed-fix-up",
        "found here",
        {kUpgradeHeals},
        "A write of the fix-up is applied, but loses to an older one from a clock that is ahead"},
       {.verify_fix_up = false}},
  };
  return kTable;
}

Behaviour BehaviourOf(workload::Setup::Release release) {
  Behaviour behaviour = Reaper100();
  behaviour.enforce_preconditions = release == workload::Setup::REAPER_1_0_0;
  if (release == workload::Setup::REAPER_0_7_1) behaviour.last_script = 8;
  return behaviour;
}

}  // namespace detsim::repair
