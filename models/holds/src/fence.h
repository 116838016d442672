#ifndef DETSIM_HOLDS_FENCE_H_
#define DETSIM_HOLDS_FENCE_H_

#include <vector>

#include "absl/status/status.h"
#include "detsim/holds/store.h"
#include "session.h"

namespace detsim::holds {

// Makes sure that no hold change of an earlier attempt can still land.
//
// Such a change cannot expire, and its precondition stays true for as long as later runs are
// content with the object. So if any run is unsettled, this moves on the metageneration of every
// object.
absl::Status FenceHoldChanges(const Session& session, const Store& store,
                              const std::vector<TaskRecord>& tasks);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_FENCE_H_
