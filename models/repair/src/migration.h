#ifndef DETSIM_REPAIR_MIGRATION_H_
#define DETSIM_REPAIR_MIGRATION_H_

#include "absl/status/status.h"
#include "detsim/task.h"
#include "process.h"

namespace detsim::repair {

// Brings the schema up to this version's last script. It is safe to repeat after an error or a
// crash. Writes that it does not wait for run on in `background`.
absl::Status Migrate(Process& process, TaskGroup& background);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_MIGRATION_H_
