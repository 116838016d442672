// Statements on accounts, indexes and holds that several parts of a server use.

#ifndef DETSIM_BACKFILL_CATALOG_H_
#define DETSIM_BACKFILL_CATALOG_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "context.h"
#include "detsim/backfill/schema.h"
#include "detsim/cassandra/statement.h"

namespace detsim::backfill {

// In no particular order.
absl::StatusOr<std::vector<std::string>> ListAccounts(const Context& context, const Label& label);

// Those of `table`, or of every account's tables, whatever their status.
absl::StatusOr<std::vector<Index>> ListIndexes(const Context& context, const Label& label,
                                               std::optional<std::string_view> table,
                                               cassandra::Consistency consistency);

inline cassandra::Key CatalogKey(const Index& index) {
  return {kIndexCatalog, index.table, index.name};
}

// The condition that the catalog's row still stands for this build of this index.
cassandra::Cells SameBuild(const Index& index);

// While any index of a table has a hold, the table's queue entries wait.
cassandra::Write PlaceHold(std::string_view account, std::string_view table, std::string_view id);
cassandra::Write ReleaseHold(std::string_view account, std::string_view table, std::string_view id);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_CATALOG_H_
