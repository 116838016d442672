#include "migration.h"

#include <atomic>
#include <memory>
#include <vector>

#include "detsim/status_macros.h"

namespace detsim::repair {
namespace {

// The fix-up first shipped with script 9, for upgrades from version 4 onwards.
constexpr int kOldestVersionToFixUp = 4;
constexpr int kFirstFixUpScript = 9;

absl::Status VerifyFixUp(Process& process) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<Segment> rows, process.store.ScanRawSegments());
  for (const Segment& row : rows) {
    if (FixUpTimes(row) == row) continue;
    process.env.Sometimes("a row is still bad after the fix-up");
    return absl::UnavailableError(Concat("the fix-up has not changed segment ", row.id));
  }
  return absl::OkStatus();
}

// Makes every stored segment meet the preconditions.
absl::Status FixUp(Process& process, TaskGroup& writes) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<Segment> rows, process.store.ScanRawSegments());
  const auto failures = std::make_shared<std::atomic<int>>(0);
  for (const Segment& row : rows) {
    const Segment fixed = FixUpTimes(row);
    if (fixed == row) continue;
    process.env.Sometimes("the fix-up supplies a start", fixed.start != row.start);
    process.env.Sometimes("the fix-up clears an end", row.end && !fixed.end);
    process.env.Sometimes("the fix-up supplies an end", fixed.end && !row.end);
    writes.Spawn(Concat("fix-up-", row.id), [&process, row, fixed, failures] {
      if (!process.store.WriteTimes(row, fixed).ok()) ++*failures;
    });
  }
  if (!process.behaviour.await_fix_up) return absl::OkStatus();
  DETSIM_RETURN_IF_ERROR(writes.Join());
  if (*failures == 0)
    return process.behaviour.verify_fix_up ? VerifyFixUp(process) : absl::OkStatus();
  process.env.Sometimes("a fix-up write fails");
  return absl::UnavailableError(Concat(failures->load(), " of the fix-up's writes failed"));
}

}  // namespace

absl::Status Migrate(Process& process, TaskGroup& background) {
  const int last_script = process.behaviour.last_script;
  DETSIM_ASSIGN_OR_RETURN(const int version, process.store.SchemaVersion());
  if (kOldestVersionToFixUp <= version && version < kFirstFixUpScript &&
      kFirstFixUpScript <= last_script) {
    DETSIM_RETURN_IF_ERROR(FixUp(process, background));
  }
  for (int script = version + 1; script <= last_script; ++script) {
    if (script == process.behaviour.fix_up_script) {
      DETSIM_RETURN_IF_ERROR(FixUp(process, background));
    }
    process.env.Point("before recording script");
    DETSIM_RETURN_IF_ERROR(process.store.RecordScript(script));
  }
  return absl::OkStatus();
}

}  // namespace detsim::repair
