// One attempt to build an index: taking it over, and then filling it.

#ifndef DETSIM_BACKFILL_BUILD_H_
#define DETSIM_BACKFILL_BUILD_H_

#include <string>

#include "absl/status/status.h"
#include "context.h"
#include "detsim/backfill/schema.h"
#include "queue.h"

namespace detsim::backfill {

struct Build {
  std::string DataTable() const { return AccountTable(account, index.data_table); }

  std::string account;  // In whose keyspace it works.
  Index index;
  std::string attribute;
};

// Claims a stale index, and gives it an empty data table and a hold. Updates `build.index` to
// match. Fails with FAILED_PRECONDITION if the index has changed since it was read.
absl::Status PrepareBuild(const Context& context, Build& build);

// Copies the base table into the data table, and activates the index.
void RunBackfill(const Context& context, Queue& queue, const Build& build);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_BUILD_H_
