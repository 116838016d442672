// The requests that add and delete indexes.

#ifndef DETSIM_BACKFILL_INDEXES_H_
#define DETSIM_BACKFILL_INDEXES_H_

#include "absl/status/status.h"
#include "context.h"
#include "detsim/backfill/api.pb.h"

namespace detsim::backfill {

// Leaves the index CREATING, for a recovery worker to build.
absl::Status HandleAddIndex(const Context& context, const AddIndex& request);

// Leaves the index's holds and backfills alone.
absl::Status HandleDeleteIndex(const Context& context, const DeleteIndex& request);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_INDEXES_H_
