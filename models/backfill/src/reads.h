// The requests that read items and indexes.

#ifndef DETSIM_BACKFILL_READS_H_
#define DETSIM_BACKFILL_READS_H_

#include "absl/status/status.h"
#include "context.h"
#include "detsim/backfill/api.pb.h"

namespace detsim::backfill {

absl::Status HandleGetItem(const Context& context, const GetItem& request, Items& reply);

// Serves only an ACTIVE index.
absl::Status HandleReadIndex(const Context& context, const ReadIndex& request, Items& reply);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_READS_H_
