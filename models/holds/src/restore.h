#ifndef DETSIM_HOLDS_RESTORE_H_
#define DETSIM_HOLDS_RESTORE_H_

#include "absl/status/status.h"
#include "session.h"

namespace detsim::holds {

// Has the session's nodes load each sstable of a snapshot once, or refuses an incomplete one.
absl::Status Restore(const Session& session, const RestoreRequest& request);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_RESTORE_H_
