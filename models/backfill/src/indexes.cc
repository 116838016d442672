#include "indexes.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/strings/ascii.h"
#include "catalog.h"
#include "detsim/status_macros.h"

namespace detsim::backfill {
namespace {

using cassandra::Cells;
using cassandra::Consistency;
using cassandra::Row;

// The revision of a table that `account` owns.
absl::StatusOr<std::int64_t> ReadRevision(const Context& context, const Label& label,
                                          std::string_view account, std::string_view table) {
  DETSIM_ASSIGN_OR_RETURN(const std::optional<Row> row,
                          context.db.Get(label, {kTableCatalog, table}, Consistency::kOne));
  if (!row || !row->cells.Is("account", account)) {
    return absl::NotFoundError(Concat("account ", account, " has no table ", table));
  }
  return row->cells.Int("revision").value_or(0);
}

// Inserts or removes the row of the index with this id.
absl::Status ChangeIndexRow(const Context& context, const Label& label, cassandra::Write write,
                            const std::string& id) {
  // A plain write that lands late is merged, cell by cell, with whichever index has the name then.
  if (context.behaviour.guard_index_rows) {
    if (write.mutation().kind() == cassandra::Mutation::INSERT) {
      write.IfNotExists();
    } else {
      write.If(Cells().Set("id", id.empty() ? std::nullopt : std::optional(id)));
    }
  }
  return context.db.Execute(label, write);
}

// Steps 2 to 4 of adding an index.
absl::Status PublishIndex(const Context& context, const AddIndex& request, std::int64_t revision) {
  // 2. Conditionally update the table's row.
  DETSIM_RETURN_IF_ERROR(context.db.Execute(
      "add updates table",
      cassandra::Update({kTableCatalog, request.table()}, Cells().Set("revision", revision + 1))
          .If(Cells().Set("revision", revision))));

  // 3. Insert the index, without a heartbeat.
  const cassandra::Key key{kIndexCatalog, request.table(), request.name()};
  Cells cells;
  cells.Set("id", request.id())
      .Set("definition", DefinitionFor(request.attribute()))
      .Set("status", "CREATING");
  DETSIM_RETURN_IF_ERROR(
      ChangeIndexRow(context, "add inserts index", cassandra::Insert(key, cells), request.id()));

  // 4. Create its data table.
  absl::Status created = context.db.CreateTable(
      "add creates table", AccountTable(request.account(), DataTableName{request.id()}.ToString()));
  if (!created.ok()) {
    context.LogFailure("remove the index", ChangeIndexRow(context, "add removes index",
                                                          cassandra::Delete(key), request.id()));
  }
  return created;
}

}  // namespace

absl::Status HandleAddIndex(const Context& context, const AddIndex& request) {
  if (request.name().empty() || request.attribute().empty()) {
    return absl::InvalidArgumentError("an index needs a name and an attribute");
  }
  if (request.id().empty() || !std::ranges::all_of(request.id(), absl::ascii_isalnum)) {
    return absl::InvalidArgumentError("an index's id must consist of letters and digits");
  }
  const std::string& account = request.account();
  const std::string& table = request.table();
  DETSIM_ASSIGN_OR_RETURN(const std::int64_t revision,
                          ReadRevision(context, "add reads table", account, table));

  // 1. Refuse a duplicate name, and write the hold.
  DETSIM_ASSIGN_OR_RETURN(
      const std::optional<Row> namesake,
      context.db.Get("add checks name", {kIndexCatalog, table, request.name()}, Consistency::kOne));
  if (namesake) {
    return absl::AlreadyExistsError(Concat(table, " already has an index ", request.name()));
  }
  absl::Status status =
      context.db.Execute("add writes hold", PlaceHold(account, table, request.id()));

  if (status.ok()) status = PublishIndex(context, request, revision);
  if (!status.ok()) {
    context.LogFailure(
        "release the hold",
        context.db.Execute("add releases hold", ReleaseHold(account, table, request.id())));
  }
  return status;
}

absl::Status HandleDeleteIndex(const Context& context, const DeleteIndex& request) {
  DETSIM_RETURN_IF_ERROR(
      ReadRevision(context, "delete reads table", request.account(), request.table()).status());
  const cassandra::Key key{kIndexCatalog, request.table(), request.name()};
  DETSIM_ASSIGN_OR_RETURN(const std::optional<Row> row,
                          context.db.Get("delete reads index", key, Consistency::kOne));
  if (!row) return absl::NotFoundError(Concat(request.table(), " has no index ", request.name()));
  const Index index = Index::FromRow(*row);
  DETSIM_RETURN_IF_ERROR(
      ChangeIndexRow(context, "delete removes index", cassandra::Delete(key), index.id));
  return context.db.DropTable("delete drops table",
                              AccountTable(request.account(), index.data_table));
}

}  // namespace detsim::backfill
