#ifndef DETSIM_HOLDS_BACKUP_H_
#define DETSIM_HOLDS_BACKUP_H_

#include <vector>

#include "absl/status/status.h"
#include "detsim/holds/store.h"
#include "session.h"

namespace detsim::holds {

// One attempt at a run of `task`, which is among `tasks`, on the session's nodes. Any error ends
// the attempt.
absl::Status AttemptBackup(Session& session, const Store& store,
                           const std::vector<TaskRecord>& tasks, const TaskRecord& task,
                           BackupResult& result);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_BACKUP_H_
