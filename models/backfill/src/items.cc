// With all protections, two rules keep a data table right however late any write lands:
//
//   - A version of an item goes into it only if that version was current at some time after the
//     catalog named the table.
//   - Once a version has been replaced, its row is deleted from each table that the catalog names
//     after that.
//
// So every row written is followed by its tombstone, and a table that a change does not reach is
// one whose scan has yet to start.

#include "items.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "catalog.h"
#include "detsim/status_macros.h"

namespace detsim::backfill {
namespace {

absl::StatusOr<Item> ReadItem(const Context& context, const Label& label,
                              const ItemChange& change) {
  const Item& item = change.item;
  DETSIM_ASSIGN_OR_RETURN(const std::optional<cassandra::Row> row,
                          context.db.Get(label, {AccountTable(change.account, change.table),
                                                 item.partition, item.sort}));
  return row ? Item::FromRow(*row) : Item{item.partition, item.sort};
}

// Brings the item of a committed change up to date. A row that is gone has lost its version.
absl::Status Refresh(const Context& context, const Label& label, ItemChange& change) {
  const cassandra::Timestamp stamp = change.item.version;
  DETSIM_ASSIGN_OR_RETURN(change.item, ReadItem(context, label, change));
  if (change.item.version == 0) change.item.version = stamp;
  return absl::OkStatus();
}

// The condition that an item is still at `version`.
cassandra::Cells AtVersion(cassandra::Timestamp version) {
  cassandra::Cells cells;
  cells.Set("version", version == 0 ? std::nullopt : std::optional(version));
  return cells;
}

cassandra::Write ItemWrite(cassandra::Mutation::Kind kind, const ItemChange& change,
                           const cassandra::Cells& cells) {
  return {kind,
          {AccountTable(change.account, change.table), change.item.partition, change.item.sort},
          cells};
}

enum class Committed {
  kYes,
  kNo,
  // A write has replaced the item since it was read: a rival, or an earlier try of this one.
  kOvertaken,
};

// Replaces `old_item`, and fills in the change's old attributes and stamp.
absl::StatusOr<Committed> Commit(const Context& context, const Item& old_item, ItemChange& change) {
  Item& item = change.item;
  change.old_attributes = old_item.attributes;
  item.version = std::max(old_item.version + 1, item.attributes ? context.WallNow() : 0);
  const bool keeps_row = item.attributes || context.behaviour.keep_deleted_versions;
  cassandra::Cells cells;
  if (keeps_row) {
    cells.Set("item", item.attributes).Set("version", item.version).Set("written", item.version);
  }
  const auto kind = keeps_row ? cassandra::Mutation::UPDATE : cassandra::Mutation::DELETE;
  // A refusal shows only the cells of the condition, so that names `written` too.
  const cassandra::Cells unchanged = AtVersion(old_item.version).Set("written", old_item.written);
  DETSIM_ASSIGN_OR_RETURN(
      const cassandra::Outcome outcome,
      context.db.CompareAndSet("write commits item", ItemWrite(kind, change, cells).If(unchanged)));
  if (outcome.applied) return Committed::kYes;
  const bool overtaken = outcome.current && outcome.current->Int("written") != old_item.written;
  return overtaken ? Committed::kOvertaken : Committed::kNo;
}

// A table can seem missing only because the coordinator has not heard of it.
absl::Status ConfirmUnused(const Context& context, const ItemChange& change,
                           std::string_view data_table) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<Index> indexes,
                          ListIndexes(context, "propagation confirms that a table is unused",
                                      change.table, cassandra::Consistency::kQuorum));
  if (std::ranges::count(indexes, data_table, &Index::data_table) == 0) return absl::OkStatus();
  context.env.Sometimes("a data table in use seems to be missing");
  return absl::UnavailableError(Concat("the coordinator does not know ", data_table, " yet"));
}

absl::Status ApplyToAll(const Context& context, const Label& label, const ItemChange& change,
                        const std::vector<Index>& indexes) {
  for (const Index& index : indexes) {
    DETSIM_RETURN_IF_ERROR(ApplyChange(context, label, change, index.data_table, index.definition));
  }
  return absl::OkStatus();
}

// Step 3 of a write, which listed `indexes` before it committed.
absl::Status Propagate(const Context& context, Queue& queue, ItemChange& change,
                       std::vector<Index> indexes, const std::optional<QueueSlot>& intent) {
  if (context.behaviour.relist_indexes) {
    DETSIM_ASSIGN_OR_RETURN(std::vector<Index> current,
                            ListIndexes(context, "write lists indexes again", change.table,
                                        cassandra::Consistency::kQuorum));
    const bool changed =
        !std::ranges::equal(current, indexes, {}, &Index::data_table, &Index::data_table);
    context.env.Sometimes("the indexes change during a write", changed);
    // A later write may have come and gone before a new table was named, leaving no tombstone.
    if (changed) DETSIM_RETURN_IF_ERROR(Refresh(context, "write reads item again", change));
    indexes = std::move(current);
  }
  if (context.config.propagation_delay.count() > 0) return queue.AddChange(change, indexes, intent);
  DETSIM_RETURN_IF_ERROR(ApplyToAll(context, "write updates index", change, indexes));
  return intent ? queue.Remove("write removes intent", change.account, *intent) : absl::OkStatus();
}

}  // namespace

absl::Status HandleWriteItem(const Context& context, Queue& queue, const WriteItem& request) {
  if (request.partition().empty() || request.partition().find(':') != std::string::npos) {
    return absl::InvalidArgumentError("a partition key must not be empty or contain a colon");
  }
  ItemChange change{.account = request.account(),
                    .table = request.table(),
                    .item = {request.partition(), request.sort()}};
  if (request.has_attributes()) change.item.attributes = request.attributes();

  // 1. Read the table's indexes, then the item.
  DETSIM_ASSIGN_OR_RETURN(
      std::vector<Index> indexes,
      ListIndexes(context, "write lists indexes", change.table, cassandra::Consistency::kOne));
  for (std::uint32_t attempt = 0; attempt < context.config.commit_attempts; ++attempt) {
    DETSIM_ASSIGN_OR_RETURN(const Item old_item, ReadItem(context, "write reads item", change));
    if (!old_item.attributes && !change.item.attributes) return absl::OkStatus();

    // 2. Commit by compare-and-set on the version.
    std::optional<QueueSlot> intent;
    if (context.behaviour.record_intents) {
      DETSIM_ASSIGN_OR_RETURN(intent, queue.AddIntent(change.account, change.table, old_item));
    }
    context.env.Point("before commit");
    DETSIM_ASSIGN_OR_RETURN(const Committed committed, Commit(context, old_item, change));

    // 3. Enqueue one entry for each index.
    if (committed == Committed::kYes) {
      context.env.Point("before enqueue");
      return Propagate(context, queue, change, std::move(indexes), intent);
    }
    if (intent && !context.behaviour.keep_refused_intents) {
      DETSIM_RETURN_IF_ERROR(queue.Remove("write removes intent", change.account, *intent));
    }
    // Whether it was applied or came just before a rival, the write is done.
    context.env.Sometimes("a write is overtaken", committed == Committed::kOvertaken);
    if (committed == Committed::kOvertaken && context.behaviour.commit_once)
      return absl::OkStatus();
  }
  return absl::AbortedError(Concat("too many writes contend for item ", change.item.Key()));
}

absl::Status ApplyChange(const Context& context, const Label& label, const ItemChange& change,
                         std::string_view data_table, std::string_view definition) {
  DETSIM_ASSIGN_OR_RETURN(const std::string_view attribute, ParseDefinition(definition));
  const std::string table = AccountTable(change.account, data_table);
  const std::string_view old_key = IndexKey(change.old_attributes, attribute);
  const std::string_view new_key = IndexKey(change.item.attributes, attribute);
  std::vector<cassandra::Write> batch;
  batch.reserve(2);
  if (!old_key.empty() && old_key != new_key) {
    batch.push_back(cassandra::Delete({table, old_key, change.item.Key()}));
  }
  if (!new_key.empty()) batch.push_back(IndexRow(table, new_key, change.item));
  for (cassandra::Write& write : batch) write.At(change.item.version);
  absl::Status status = context.db.ExecuteBatch(label, batch);
  if (!absl::IsNotFound(status)) return status;
  return context.behaviour.confirm_missing_tables ? ConfirmUnused(context, change, data_table)
                                                  : absl::OkStatus();
}

absl::Status ResolveIntent(const Context& context, const ItemChange& intent) {
  // The commit may still be on its way. Moving the version on makes its condition false for good.
  const cassandra::Timestamp version = intent.item.version;
  const cassandra::Write fence =
      ItemWrite(cassandra::Mutation::UPDATE, intent, cassandra::Cells().Set("version", version + 1))
          .If(AtVersion(version));
  DETSIM_ASSIGN_OR_RETURN(const cassandra::Outcome fenced,
                          context.db.CompareAndSet("propagation fences write", fence));
  context.env.Sometimes("an intent fences a write", fenced.applied);
  context.env.Sometimes("an intent finishes a write", !fenced.applied);

  DETSIM_ASSIGN_OR_RETURN(const std::vector<Index> indexes,
                          ListIndexes(context, "propagation lists indexes", intent.table,
                                      cassandra::Consistency::kQuorum));
  ItemChange change = intent;
  change.item.version = version + 1;
  DETSIM_RETURN_IF_ERROR(Refresh(context, "propagation reads item", change));
  return ApplyToAll(context, "propagation repairs index", change, indexes);
}

cassandra::Write IndexRow(std::string_view data_table, std::string_view index_key,
                          const Item& item) {
  return cassandra::Update({data_table, index_key, item.Key()},
                           cassandra::Cells().Set("item", item.attributes));
}

}  // namespace detsim::backfill
