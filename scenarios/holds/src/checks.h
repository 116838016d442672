// The invariants. They see the ledger, the buckets and the manager's requests.

#ifndef DETSIM_HOLDS_CHECKS_H_
#define DETSIM_HOLDS_CHECKS_H_

#include <string_view>

#include "detsim/sim.h"
#include "ledger.h"

namespace detsim::holds {

class Operator;

inline constexpr char kWormFloor[] = "worm-floor";
inline constexpr char kCurrentHeld[] = "current-held";
inline constexpr char kNewestProtected[] = "newest-protected";
inline constexpr char kOverReleaseHeals[] = "over-release-heals";
inline constexpr char kMarkerLast[] = "marker-last";
inline constexpr char kKeptIntact[] = "kept-intact";
inline constexpr char kResumeUnblocked[] = "resume-unblocked";
inline constexpr char kAttemptsFenced[] = "attempts-fenced";
inline constexpr char kMinimalRequests[] = "minimal-requests";
inline constexpr char kBoundedDirs[] = "bounded-dirs";
inline constexpr char kBackupExact[] = "backup-exact";
inline constexpr char kRestoreExact[] = "restore-exact";
inline constexpr char kValidateTruthful[] = "validate-truthful";

// No check asks for an object that the bucket has let the outsider delete.
inline constexpr Label kExemptTheft = "exempt: the outsider has deleted the object";

// Whether each task is assumed to complete a backup within the retention period of the moment
// that its newest snapshot lost a hold to another run or, without default holds, was taken.
enum class Backups { kTimely, kAtAnyTime };

void AddSafetyChecks(Sim& sim, Ledger& ledger, Backups assumed);

// steps-followed.
void CheckSteps(Sim& sim, Ledger& ledger);

inline constexpr char kBackupFinishes[] = "backup-finishes";
inline constexpr char kNoHoldLeak[] = "no-hold-leak";
inline constexpr char kPurgeDrains[] = "purge-drains";

// The liveness checks, for a final client. It validates, tries to restore each snapshot that has
// lost objects, has every task finish a new run, restores one, waits for the retention period, and
// purges.
void CheckAtRest(Sim& sim, Ledger& ledger, Operator& user);

// Whether its task's policy gives up a complete snapshot that has `newer` ones.
bool PastPolicy(const Snapshot& snapshot, const Cluster& cluster, std::size_t newer, WallTime now);
// The same, by the rule for tasks that have been deleted.
bool PastDefaultPolicy(const Snapshot& snapshot, WallTime now);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_CHECKS_H_
