#include "ttl.h"

#include <cstdint>
#include <vector>

#include "catalog.h"
#include "detsim/status_macros.h"

namespace detsim::backfill {

absl::Status HandleEnableTtl(const Context& context, const EnableTtl& request) {
  if (request.attribute().empty()) return absl::InvalidArgumentError("TTL needs an attribute");
  const std::string& table = request.table();
  DETSIM_ASSIGN_OR_RETURN(const std::int64_t revision,
                          ReadRevision(context, "ttl reads table", request.account(), table));
  DETSIM_ASSIGN_OR_RETURN(
      const std::vector<Index> indexes,
      ListIndexes(context, "ttl lists indexes", table, cassandra::Consistency::kQuorum));
  const std::int64_t delay_ms = context.config.propagation_delay.count();
  if (delay_ms > 0 && !indexes.empty()) {
    return absl::InvalidArgumentError(
        Concat("cannot enable TTL on ", table, ": its index ", indexes.front().name,
               " is propagated asynchronously, after ", delay_ms, " ms"));
  }
  const absl::Status status = context.db.Execute(
      "ttl updates table",
      ReviseTable(table, revision, cassandra::Cells().Set("ttl_attribute", request.attribute())));
  // What refused it may be its own first try.
  return absl::IsFailedPrecondition(status) ? absl::AbortedError(status.message()) : status;
}

}  // namespace detsim::backfill
