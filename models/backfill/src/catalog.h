// Statements on accounts, indexes and holds that several parts of a server use.

#ifndef DETSIM_BACKFILL_CATALOG_H_
#define DETSIM_BACKFILL_CATALOG_H_

#include <cstdint>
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

// The revision of a table. Fails with NOT_FOUND unless `account` owns it.
absl::StatusOr<std::int64_t> ReadRevision(const Context& context, const Label& label,
                                          std::string_view account, std::string_view table);
// Sets `cells` in the table's row, and moves it on from `revision` if it is still there.
cassandra::Write ReviseTable(std::string_view table, std::int64_t revision,
                             cassandra::Cells cells = {});

// What the catalog has under an index's name. The id is empty if there is no such index.
absl::StatusOr<Index> ReadName(const Context& context, const Label& label, std::string_view table,
                               std::string_view name);
// The same, but that gives NOT_FOUND.
absl::StatusOr<Index> FindIndex(const Context& context, const Label& label, std::string_view table,
                                std::string_view name);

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
