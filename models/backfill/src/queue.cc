#include "queue.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "detsim/status_macros.h"

namespace detsim::backfill {
namespace {

constexpr cassandra::Timestamp kMillisecond = 1000;
constexpr int kDueDigits = 16;

cassandra::Cells EntryCells(std::string_view table, const Item& item,
                            const std::optional<std::string>& old_attributes) {
  cassandra::Cells cells;
  cells.Set("table", table).Set("partition", item.partition).Set("sort", item.sort);
  cells.Set("stamp", item.version);
  if (old_attributes) cells.Set("old", *old_attributes);
  return cells;
}

cassandra::Timestamp DueTimeOf(const QueueSlot& slot) {
  cassandra::Timestamp due = 0;
  std::from_chars(slot.position.data(), slot.position.data() + slot.position.size(), due);
  return due;
}

QueueEntry EntryFromRow(std::string_view account, std::uint32_t partition, cassandra::Row row) {
  const auto text = [&](std::string_view name) { return row.cells.Text(name).value_or(""); };
  QueueEntry entry{.slot = {partition, std::move(row.clustering)},
                   .change = {.account = std::string(account),
                              .table = text("table"),
                              .old_attributes = row.cells.Text("old"),
                              .item = {text("partition"), text("sort"), row.cells.Text("new"),
                                       row.cells.Int("stamp").value_or(0)}},
                   .data_table = text("data_table"),
                   .definition = text("definition")};
  entry.due = DueTimeOf(entry.slot);
  return entry;
}

// An entry and its tombstone have one timestamp, so the tombstone wins whatever the clocks say.
cassandra::Write EntryWrite(cassandra::Mutation::Kind kind, std::string_view account,
                            const QueueSlot& slot, const cassandra::Cells& cells = {}) {
  cassandra::Write write(
      kind, {AccountTable(account, kQueue), Concat(slot.partition), slot.position}, cells);
  write.At(DueTimeOf(slot));
  return write;
}

}  // namespace

Queue::Queue(const Context& context) : context_(context) {
  partitions_.resize(context.config.queue_partitions);
  for (auto& partition : partitions_) partition = std::make_unique<Partition>(context.env);
}

absl::StatusOr<QueueSlot> Queue::AddIntent(std::string_view account, std::string_view table,
                                           const Item& old_item) const {
  const cassandra::Timestamp delay = context_.config.intent_delay.count() * kMillisecond;
  QueueSlot slot = NewSlot(PartitionOf(old_item), context_.WallNow() + delay);
  DETSIM_RETURN_IF_ERROR(context_.db.Execute(
      "write records intent", EntryWrite(cassandra::Mutation::INSERT, account, slot,
                                         EntryCells(table, old_item, old_item.attributes))));
  return slot;
}

absl::Status Queue::AddChange(const ItemChange& change, std::span<const Index> indexes,
                              const std::optional<QueueSlot>& intent) {
  const std::uint32_t partition = PartitionOf(change.item);
  std::vector<cassandra::Write> batch;
  batch.reserve(indexes.size() + 1);
  cassandra::Timestamp due = 0;
  for (const Index& index : indexes) {
    cassandra::Cells cells = EntryCells(change.table, change.item, change.old_attributes);
    if (change.item.attributes) cells.Set("new", *change.item.attributes);
    cells.Set("data_table", index.data_table).Set("definition", index.definition);
    due = NextDueTime(*partitions_[partition]);
    batch.push_back(
        EntryWrite(cassandra::Mutation::INSERT, change.account, NewSlot(partition, due), cells));
  }
  if (intent) batch.push_back(EntryWrite(cassandra::Mutation::DELETE, change.account, *intent));
  DETSIM_RETURN_IF_ERROR(context_.db.ExecuteBatch("write enqueues change", batch));
  if (due != 0) alarm(partition).RingAfter(std::chrono::microseconds(due - context_.WallNow()));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<QueueEntry>> Queue::ReadOldest(std::string_view account,
                                                          std::uint32_t partition) const {
  DETSIM_ASSIGN_OR_RETURN(
      std::vector<cassandra::Row> rows,
      context_.db.Read("propagation reads queue", {.table = AccountTable(account, kQueue),
                                                   .partition = Concat(partition),
                                                   .limit = context_.config.entries_per_read,
                                                   .consistency = cassandra::Consistency::kOne}));
  std::vector<QueueEntry> entries;
  entries.reserve(rows.size());
  for (cassandra::Row& row : rows) {
    entries.push_back(EntryFromRow(account, partition, std::move(row)));
  }
  return entries;
}

absl::Status Queue::Remove(const Label& label, std::string_view account,
                           const QueueSlot& slot) const {
  return context_.db.Execute(label, EntryWrite(cassandra::Mutation::DELETE, account, slot));
}

void Queue::WakeWorkers() {
  for (const auto& partition : partitions_) partition->alarm.Ring();
}

std::uint32_t Queue::PartitionOf(const Item& item) const {
  return static_cast<std::uint64_t>(cassandra::TokenOf(item.partition)) % partitions_.size();
}

cassandra::Timestamp Queue::NextDueTime(Partition& partition) const {
  const std::int64_t most = context_.config.propagation_delay.count();
  const auto early =
      static_cast<std::int64_t>(context_.env.RandomBelow(most - most / 2, "propagation delay"));
  const MutexLock lock(partition.mutex);
  partition.last_due = std::max(context_.WallNow() + (most - early) * kMillisecond,
                                partition.last_due + kMillisecond);
  return partition.last_due;
}

QueueSlot Queue::NewSlot(std::uint32_t partition, cassandra::Timestamp due) const {
  const absl::Hex unique(context_.env.Random("entry id"));
  return {partition, absl::StrCat(cassandra::SortableKey(due, kDueDigits), "-", unique)};
}

}  // namespace detsim::backfill
