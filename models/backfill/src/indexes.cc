#include "indexes.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "catalog.h"
#include "detsim/status_macros.h"

namespace detsim::backfill {
namespace {

using cassandra::Cells;

absl::Status NameIsTaken(const Index& index) {
  return absl::AlreadyExistsError(Concat(index.table, " already has an index ", index.name));
}

// Gives the name, which was `vacant` when it was read, to a CREATING index without a heartbeat.
absl::Status InsertIndex(const Context& context, const AddIndex& request, const Index& vacant) {
  Cells cells;
  cells.Set("id", request.id())
      .Set("definition", DefinitionFor(request.attribute()))
      .Set("status", "CREATING");
  cassandra::Write insert = cassandra::Insert(CatalogKey(vacant), cells);
  // A plain write that lands late is merged, cell by cell, with whichever index has the name then.
  if (context.behaviour.guard_index_rows) {
    insert.If(Cells().SetNull("id").Set("deleted_id", vacant.deleted_id));
  }
  DETSIM_ASSIGN_OR_RETURN(const cassandra::Outcome outcome,
                          context.db.CompareAndSet("add inserts index", insert));
  if (outcome.applied) return absl::OkStatus();
  if (!context.behaviour.recognise_retries) return NameIsTaken(vacant);

  const Cells current = outcome.current.value_or(Cells());
  context.env.Sometimes("an insert is refused by its own first try",
                        current.Is("id", request.id()));
  if (current.Is("id", request.id())) return absl::OkStatus();
  if (current.Text("deleted_id") == vacant.deleted_id) return NameIsTaken(vacant);
  return absl::AbortedError(
      Concat("an index ", vacant.name, ", perhaps this one, has come and gone"));
}

// Frees the index's name, unless the row has another id by now.
absl::Status RemoveIndex(const Context& context, const Label& label, const cassandra::Key& key,
                         std::string_view id) {
  cassandra::Write removal = cassandra::Delete(key);
  if (context.behaviour.keep_deleted_ids) {
    Cells cells;
    for (const char* name : {"id", "definition", "status", "heartbeat", "epoch", "data_table"}) {
      cells.SetNull(name);
    }
    removal = cassandra::Update(key, cells.Set("deleted_id", id));
  }
  if (context.behaviour.guard_index_rows) removal.If(Cells().Set("id", id));
  const absl::Status status = context.db.Execute(label, removal);
  // After a refusal the index is gone too, by an earlier try or by a rival.
  const bool gone = context.behaviour.recognise_retries && absl::IsFailedPrecondition(status);
  return gone ? absl::OkStatus() : status;
}

// Steps 2 to 4 of adding an index.
absl::Status PublishIndex(const Context& context, const AddIndex& request, std::int64_t revision,
                          const Index& vacant) {
  // 2. Conditionally update the table's row.
  DETSIM_RETURN_IF_ERROR(
      context.db.Execute("add updates table", ReviseTable(request.table(), revision)));

  // 3. Insert the index.
  DETSIM_RETURN_IF_ERROR(InsertIndex(context, request, vacant));

  // 4. Create its data table.
  absl::Status created = context.db.CreateTable(
      "add creates table", AccountTable(request.account(), DataTableName{request.id()}.ToString()));
  if (created.ok() || (context.behaviour.recognise_retries && absl::IsAlreadyExists(created))) {
    return absl::OkStatus();
  }
  context.LogFailure("remove the index",
                     RemoveIndex(context, "add removes index", CatalogKey(vacant), request.id()));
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
  DETSIM_ASSIGN_OR_RETURN(const Index namesake,
                          ReadName(context, "add checks name", table, request.name()));
  if (!namesake.id.empty()) return NameIsTaken(namesake);
  absl::Status status =
      context.db.Execute("add writes hold", PlaceHold(account, table, request.id()));

  if (status.ok()) status = PublishIndex(context, request, revision, namesake);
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
  DETSIM_ASSIGN_OR_RETURN(
      const Index index, FindIndex(context, "delete reads index", request.table(), request.name()));
  DETSIM_RETURN_IF_ERROR(RemoveIndex(context, "delete removes index", CatalogKey(index), index.id));
  return context.db.DropTable("delete drops table",
                              AccountTable(request.account(), index.data_table));
}

}  // namespace detsim::backfill
