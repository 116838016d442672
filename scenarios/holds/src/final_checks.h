// The invariants that are checked once faults and changes have stopped.

#ifndef DETSIM_HOLDS_FINAL_CHECKS_H_
#define DETSIM_HOLDS_FINAL_CHECKS_H_

#include "detsim/sim.h"
#include "ledger.h"
#include "operator.h"

namespace detsim::holds {

inline constexpr char kBackupFinishes[] = "backup-finishes";
inline constexpr char kNoHoldLeak[] = "no-hold-leak";
inline constexpr char kPurgeDrains[] = "purge-drains";

// Tries to restore each snapshot that has lost objects, has every task finish a new run, waits for
// the retention period, and purges.
void CheckAtRest(Sim& sim, Ledger& ledger, Operator& user);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_FINAL_CHECKS_H_
