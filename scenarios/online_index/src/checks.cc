#include "checks.h"

#include <algorithm>

#include "detsim/online_index/items.h"
#include "detsim/online_index/schema.h"
#include "detsim/text.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

// What DynamoDB would make of `item`.
std::optional<Item> ItemAfter(const WriteItem& write, const std::optional<Item>& item) {
  if (write.kind() == WriteItem::DELETE) return std::nullopt;
  Item result;
  if (write.kind() == WriteItem::UPDATE && item) *result.mutable_attributes() = item->attributes();
  auto& attributes = *result.mutable_attributes();
  for (const std::string& name : write.remove()) {
    const auto named = [&](const Attribute& attribute) { return attribute.name() == name; };
    attributes.erase(std::remove_if(attributes.begin(), attributes.end(), named), attributes.end());
  }
  for (const Attribute& attribute : write.set()) SetAttribute(result, attribute);
  return result;
}

std::string WriteText(const WriteItem& write) {
  return Concat("writing ", ItemText(ItemAfter(write, std::nullopt)), " to item ",
                KeyText(write.key()));
}

}  // namespace

Checks::Checks(Sim& sim, cassandra::Storage& storage, std::vector<std::string> nodes)
    : sim_(sim), storage_(storage), nodes_(std::move(nodes)) {
  OnSchema(StoredSchema(storage));
  agreed_version_ = stored_version_;
  ForEachItem(storage,
              [this](const Item& item) { HistoryOf(item.key()).versions.push_back(item); });
  storage.OnRowChange(std::bind_front(&Checks::OnRowChange, this));
  sim.OnSend([this](const SentMessage& message) {
    if (!message.is_reply || !message.label.ends_with("Table")) return;
    if (const auto* changed = message.As<TableChanged>()) {
      agreed_version_ = std::max(agreed_version_, changed->agreed_version());
    } else if (const auto* description = message.As<TableDescription>()) {
      for (const auto& index : description->global_indexes()) OnDescription(index, message.from);
    }
  });
}

absl::Status Checks::WatchWrite(const WriteItem& request, absl::FunctionRef<absl::Status()> send) {
  HistoryOf(request.key()).unapplied.push_back(request);
  const std::int64_t agreed_before = agreed_version_;
  std::vector<const IndexHistory*> active_before;
  for (const auto& [id, view] : indexes_) {
    if (view.reported_active) active_before.push_back(&view);
  }

  absl::Status answer = send();

  const auto objects = [&](const IndexHistory& view) {
    return HasInvalidKey(view.index, request.set());
  };
  for (const IndexHistory* view : active_before) {
    if (!answer.ok() || !objects(*view)) continue;
    sim_.Sometimes("a deleted index's key takes another type");
    if (view->removed_in) continue;
    sim_.Fail(kTypeFollowsIndex, Concat(WriteText(request), " succeeded, though index ",
                                        view->index.name(), " is ACTIVE and cannot take it"));
  }
  if (!absl::IsInvalidArgument(answer)) return answer;
  sim_.Sometimes("an invalid key is refused");
  // Until its deletion is acknowledged, some node may still enforce an index.
  const bool justified = std::ranges::any_of(indexes_, [&](const auto& entry) {
    const IndexHistory& view = entry.second;
    return objects(view) && (!view.removed_in || *view.removed_in > agreed_before);
  });
  if (!justified) {
    sim_.Fail(kTypeFollowsIndex,
              Concat(WriteText(request), " was refused, though no index stands against it (",
                     std::string(answer.message()), ")"));
  }
  return answer;
}

void Checks::OnRowChange(const cassandra::RowChange& change) {
  if (change.table == kBaseTable) return OnBaseRow(change);
  if (change.after == nullptr) return;
  if (change.table == kSchemaTable) return OnSchema(ParseSchema(*change.after).value());
  if (change.table == kStatusTable) return OnStatus(*change.after);
  for (const auto& [id, view] : indexes_) {
    if (change.table == view.table) OnViewRow(view, *change.after);
  }
}

void Checks::OnSchema(const Schema& schema) {
  stored_version_ = schema.version();
  for (auto& [id, view] : indexes_) {
    const Index* index = FindIndex(schema, view.index.name());
    if (!view.removed_in && index == nullptr) view.removed_in = stored_version_;
    sim_.Sometimes("an index's name is reused", index != nullptr && index->id() != id);
  }
  for (const Index& index : schema.indexes()) {
    if (indexes_.contains(index.id())) continue;
    indexes_[index.id()] = {.index = index,
                            .table = ViewTable(index.id()),
                            .added_in = stored_version_,
                            .reported_active = index.with_table()};
  }
}

// Every change that a reader could see must be the work of one client's write.
void Checks::OnBaseRow(const cassandra::RowChange& change) {
  ItemHistory& history = items_[{change.mutation.partition(), change.mutation.clustering()}];
  const std::optional<Item> before = VisibleItem(change.before);
  std::optional<Item> after = VisibleItem(change.after);
  if (SameItem(before, after)) return;
  const auto cause = std::ranges::find_if(history.unapplied, [&](const WriteItem& write) {
    return SameItem(ItemAfter(write, before), after);
  });
  if (cause == history.unapplied.end()) {
    return sim_.Fail(kBaseUntouched, Concat("item ", KeyText((after ? after : before)->key()),
                                            " changed from ", ItemText(before), " to ",
                                            ItemText(after), ", which no client asked for"));
  }
  history.unapplied.erase(cause);
  history.written_in = stored_version_;
  if (after) history.versions.push_back(*std::move(after));
  for (const auto& [id, view] : indexes_) {
    sim_.Sometimes("an item is written during a scan",
                   !view.removed_in && view.succeeded.size() < view.started.size());
  }
}

void Checks::OnViewRow(const IndexHistory& view, const cassandra::Row& row) {
  const Item item = ParseViewRow(row);
  const auto fail = [&](std::string_view fault) {
    sim_.Fail(kOnlyEligible, Concat("index ", view.index.name(), " got item ", KeyText(item.key()),
                                    " as ", ItemText(item), ", ", fault));
  };
  const auto is_source = [&](const Item& version) { return SameItem(version, item); };
  if (std::ranges::none_of(HistoryOf(item.key()).versions, is_source)) {
    fail("which it has never been");
  } else if (!IsEligible(view.index, item)) {
    fail("whose key does not qualify");
  }
}

void Checks::OnStatus(const cassandra::Row& row) {
  const BuildStatus status = ParseStatus(row);
  IndexHistory& view = indexes_.at(status.index_id);
  view.started.insert(status.node);
  sim_.NoteState(
      ObjectNamed("build", view.started.size() << 16 | view.succeeded.size() << 8 |
                               static_cast<std::size_t>(stored_version_ - view.added_in)));
  if (!status.success || !view.succeeded.insert(status.node).second) return;
  // From now on any node would answer ACTIVE, whether or not a client asks.
  if (view.succeeded.size() == nodes_.size() && !view.removed_in) CheckComplete(view);
}

void Checks::OnDescription(const TableDescription::GlobalIndex& described, std::string_view node) {
  IndexHistory& view = indexes_.at(described.id());
  if (view.removed_in) return;
  const auto fail = [&](std::string_view claim) {
    sim_.Fail(kHonestStatus, Concat(node, " reports index ", described.name(), " as ", claim));
  };
  if (described.status() == TableDescription::CREATING) {
    sim_.Sometimes("a client sees an index backfilling");
    if (view.index.with_table()) fail("CREATING, though it came with the table");
    if (!described.backfilling()) fail("CREATING, but not as Backfilling");
    return;
  }
  CheckComplete(view);
  view.reported_active = true;
  if (described.has_backfilling()) fail("ACTIVE and Backfilling");
  if (view.index.with_table()) return;
  sim_.Sometimes("a client sees a new index ACTIVE");
  for (const std::string& builder : nodes_) {
    if (!view.succeeded.contains(builder)) fail(Concat("ACTIVE, but ", builder, " is not done"));
  }
}

void Checks::CheckComplete(const IndexHistory& view) {
  std::optional<Item> missing;
  ForEachItem(storage_, [&](const Item& item) {
    if (missing || HistoryOf(item.key()).written_in >= view.added_in) return;
    if (!IsEligible(view.index, item)) return;
    const std::optional<Item> indexed = FindInIndex(storage_, view.index, item);
    if (!indexed || !SameItem(*indexed, item)) missing = item;
  });
  if (!missing) return;
  sim_.Fail(kActiveIsComplete,
            Concat("index ", view.index.name(), " is ACTIVE without item ", KeyText(missing->key()),
                   " ", ItemText(missing), ", which is older and unchanged"));
}

}  // namespace detsim::online_index
