#ifndef DETSIM_BACKFILL_TTL_H_
#define DETSIM_BACKFILL_TTL_H_

#include "absl/status/status.h"
#include "context.h"
#include "detsim/backfill/api.pb.h"

namespace detsim::backfill {

// Records the attribute, unless the table has an index that is propagated asynchronously. Expiry
// itself is not modelled.
absl::Status HandleEnableTtl(const Context& context, const EnableTtl& request);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_TTL_H_
