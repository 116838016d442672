#include "checks.h"

#include <utility>

#include "detsim/online_index/items.h"
#include "detsim/online_index/schema.h"
#include "detsim/text.h"
#include "stored.h"

namespace detsim::online_index {

Checks::Checks(Sim& sim, cassandra::Storage& storage, std::vector<std::string> nodes)
    : sim_(sim), storage_(storage), nodes_(std::move(nodes)) {
  OnSchema(StoredSchema(storage));
  ForEachItem(storage, [this](const Item& item) {
    HistoryOf(item.key()).states = Audited<ItemState>({item});
  });
  storage.OnRowChange(std::bind_front(&Checks::OnRowChange, this));
  sim.OnCrash([this](std::string_view node) { crashed_ |= node.starts_with("node-"); });
  sim.OnSend([this](const SentMessage& message) {
    if (!message.from.starts_with("node-")) return;
    if (!message.is_reply) {
      const auto* change = message.As<cassandra::SchemaChange>();
      if (change != nullptr && change->kind() == cassandra::SchemaChange::DROP_TABLE) ++drops_sent_;
    } else if (const auto* description = message.As<TableDescription>()) {
      for (const auto& index : description->global_indexes()) OnDescription(index, message.from);
    }
  });
}

void Checks::OnRowChange(const cassandra::RowChange& change) {
  if (change.table == kBaseTable) return OnBaseRow(change);
  const auto view = indexes_.find(change.table);
  if (view != indexes_.end()) ++view_changes_;
  if (change.after == nullptr) return;
  if (view != indexes_.end()) return OnViewRow(view->second, *change.after);
  if (change.table == kSchemaTable) return OnSchema(ParseSchema(*change.after).value());
  if (change.table == kStatusTable) return OnStatus(*change.after);
}

void Checks::OnSchema(const Schema& schema) {
  if (!std::exchange(table_exists_, schema.version() > 0)) table_ = Audited(StateOf(schema));
  if (!table_.Observe(StateOf(schema))) {
    sim_.Fail(kRepliesTruthful,
              Concat("version ", schema.version(),
                     " of the schema makes a change that no open request asked for"));
  }
  for (IndexHistory* view : std::exchange(live_, {})) {
    if (FindIndex(schema, view->index.name()) != nullptr) continue;
    view->removed = table_.now();
    removed_.push_back(view);
  }
  for (const Index& index : schema.indexes()) {
    const auto [view, is_new] = indexes_.try_emplace(
        ViewTable(index.id()), IndexHistory{.index = index,
                                            .added = table_.now(),
                                            .built = index.with_table(),
                                            .reported_active = index.with_table()});
    live_.push_back(&view->second);
    sim_.Sometimes("an index's name is reused",
                   is_new && !removed_.empty() && removed_.back()->index.name() == index.name());
  }
}

// Every change that a reader could see must be the work of one client's write.
void Checks::OnBaseRow(const cassandra::RowChange& change) {
  ItemHistory& history = items_[{change.mutation.partition(), change.mutation.clustering()}];
  const ItemState after{VisibleItem(change.after)};
  if (after == history.states.state()) return;
  if (!history.states.Observe(after)) {
    return sim_.Fail(kBaseUntouched,
                     Concat("item ", change.mutation.partition(), "/", change.mutation.clustering(),
                            " changed from ", ItemText(VisibleItem(change.before)), " to ",
                            ItemText(after.item), ", which no open request asked for"));
  }
  history.written = table_.now();
  for (const IndexHistory* view : live_) {
    sim_.Sometimes("an item is written during a scan",
                   view->succeeded.size() < view->started.size());
  }
}

void Checks::OnViewRow(const IndexHistory& view, const cassandra::Row& row) {
  const Item item = ParseViewRow(row);
  const auto fail = [&](std::string_view fault) {
    sim_.Fail(kOnlyEligible, Concat("index ", view.index.name(), " got item ", KeyText(item.key()),
                                    " as ", ItemText(item), ", ", fault));
  };
  const auto is_source = [&](const ItemState& state) {
    return state.item && SameItem(*state.item, item);
  };
  if (!HistoryOf(item.key()).states.AnySince(0, is_source)) {
    fail("which it has never been");
  } else if (!IsEligible(view.index, item)) {
    fail("whose key does not qualify");
  }
}

void Checks::OnStatus(const cassandra::Row& row) {
  const BuildStatus status = ParseStatus(row);
  IndexHistory& view = indexes_.at(ViewTable(status.index_id));
  view.started.insert(status.node);
  sim_.NoteState(ObjectNamed("build", view.started.size() << 16 | view.succeeded.size() << 8 |
                                          (table_.now() - view.added)));
  if (!status.success || !view.succeeded.insert(status.node).second) return;
  // From now on any node would answer ACTIVE, whether or not a client asks.
  view.built = view.succeeded.size() == nodes_.size();
  if (view.built && !view.removed) CheckComplete(view);
}

void Checks::OnDescription(const TableDescription::GlobalIndex& described, std::string_view node) {
  IndexHistory& view = indexes_.at(ViewTable(described.id()));
  if (view.removed) return;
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

void Checks::CheckComplete(IndexHistory& view) {
  if (view.reported_active && view.checked_at == view_changes_) return;
  view.checked_at = view_changes_;
  std::optional<Item> missing;
  ForEachItem(storage_, [&](const Item& item) {
    if (missing || HistoryOf(item.key()).written >= view.added) return;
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
