// The half of Checks that holds the nodes to what they tell their clients.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "checks.h"
#include "detsim/online_index/items.h"
#include "detsim/online_index/server.h"
#include "detsim/text.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

std::string WriteText(const WriteItem& write) {
  constexpr std::size_t kMaxKeyBytes = 40;
  return Concat("writing ", ItemText(ItemAfter(write, {}).item), " to item ",
                KeyText(write.key()).substr(0, kMaxKeyBytes));
}

std::string UpdateText(const UpdateTable& request) {
  if (request.index_updates().empty()) return "an empty UpdateTable";
  const UpdateTable::IndexUpdate& update = request.index_updates(0);
  return update.has_create() ? "creating index " + update.create().name()
                             : "deleting index " + update.remove();
}

bool Describes(const TableDescription& description, const TableState& table) {
  std::multiset<std::pair<std::string, bool>> told;
  for (const auto& index : description.global_indexes()) told.emplace(index.name(), true);
  for (const std::string& name : description.local_indexes()) told.emplace(name, false);
  return std::ranges::equal(told, table, [](const auto& one, const auto& index) {
    return one.first == index.first && one.second == index.second.global();
  });
}

}  // namespace

bool IsDefiniteRefusal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsResourceExhausted(status) ||
         absl::IsNotFound(status) || absl::IsAlreadyExists(status);
}

Checks::Judge<Done> Checks::Expect(const WriteItem& request) {
  if (IsMalformed(request)) {
    return [this, request](const absl::StatusOr<Done>& answer) {
      const absl::Status& status = answer.status();
      if (absl::IsInvalidArgument(status) || (!status.ok() && !IsDefiniteRefusal(status))) return;
      FailReply(WriteText(request), status, "the request is malformed");
    };
  }
  Audited<ItemState>& item = HistoryOf(request.key()).states;
  const auto write =
      item.Begin([request](const ItemState& old) { return ItemAfter(request, old); });
  return [this, request, &item, write, agreed = agreed_,
          active = LiveViews(&IndexHistory::reported_active)](const absl::StatusOr<Done>& answer) {
    CheckKeys(request, answer.status(), agreed, active);
    if (answer.ok() && !item.Acknowledge(write)) {
      FailReply(WriteText(request), answer.status(), "the item has never been so");
    }
    if (absl::IsAborted(answer.status()) && !crashed_) {
      FailReply(WriteText(request), answer.status(), "only a restart lets two writes collide");
    }
    if (IsDefiniteRefusal(answer.status()) && !item.Withdraw(write)) {
      FailReply(WriteText(request), answer.status(), "it has been written");
    }
  };
}

void Checks::CheckKeys(const WriteItem& request, const absl::Status& answer, Moment agreed,
                       const Views& active) {
  const auto objects = [&](const IndexHistory& view) {
    return HasInvalidKey(view.index, request.set());
  };
  if (answer.ok()) {
    sim_.Sometimes("a deleted index's key takes another type",
                   !removed_.empty() && objects(*removed_.back()));
    for (const IndexHistory* view : active) {
      if (view->removed || !objects(*view)) continue;
      sim_.Fail(kTypeFollowsIndex, Concat(WriteText(request), " succeeded, though index ",
                                          view->index.name(), " is ACTIVE and cannot take it"));
    }
  }
  if (!IsDefiniteRefusal(answer)) return;
  sim_.Sometimes("an invalid key is refused");
  // Until its deletion is acknowledged, some node may still enforce an index.
  if (absl::IsInvalidArgument(answer) && AnyViewSince(agreed, objects)) return;
  sim_.Fail(kTypeFollowsIndex,
            Concat(WriteText(request), " was refused, though no index stands against it (",
                   std::string(answer.message()), ")"));
}

Checks::Judge<Items> Checks::Expect(const ItemKey& request) {
  const Audited<ItemState>& item = HistoryOf(request).states;
  return [this, request, &item, began = item.now()](const absl::StatusOr<Items>& answer) {
    const auto fail = [&](std::string_view but) {
      FailReply("reading item " + KeyText(request), answer.status(), but);
    };
    if (IsDefiniteRefusal(answer.status())) fail("nothing stands against it");
    if (!answer.ok()) return;
    if (!answer->items().empty() && KeyText(answer->items(0).key()) != KeyText(request)) {
      return fail("it gave another item");
    }
    const ItemState seen = answer->items().empty() ? ItemState() : ItemState{answer->items(0)};
    if (item.AnySince(began, [&](const ItemState& state) { return state == seen; })) return;
    fail(
        Concat("it gave ", ItemText(seen.item), ", and the item is ", ItemText(item.state().item)));
  };
}

Checks::Judge<TableChanged> Checks::Expect(const CreateTable& request) {
  ++open_creations_;
  return [this, wanted = TableOf(request),
          existed = table_exists_](const absl::StatusOr<TableChanged>& answer) {
    const auto fail = [&](std::string_view but) { FailReply("CreateTable", answer.status(), but); };
    if (answer.ok()) {
      if (existed) return fail("the table existed");
      if (!wanted.ok() || !table_exists_ || table_.state() != *wanted) fail("it is not stored so");
    } else if (IsDefiniteRefusal(answer.status())) {
      const bool by_another = --open_creations_ > 0 && table_exists_;
      const bool right = wanted.ok()
                             ? absl::IsAlreadyExists(answer.status()) && (existed || by_another)
                             : answer.status().code() == wanted.status().code();
      if (!right) fail("DynamoDB would not have answered so");
    }
  };
}

Checks::Judge<TableChanged> Checks::Expect(const UpdateTable& request) {
  const auto update = table_.Begin([request](const TableState& old) -> std::optional<TableState> {
    absl::StatusOr<TableState> next = TableAfter(request, old);
    return next.ok() ? std::optional(*std::move(next)) : std::nullopt;
  });
  return [this, request, update, began = table_.now(),
          drops = drops_sent_](const absl::StatusOr<TableChanged>& answer) {
    const auto fail = [&](std::string_view but) {
      FailReply(UpdateText(request), answer.status(), but);
    };
    if (answer.ok()) {
      const std::optional<Moment> made = table_.Acknowledge(update);
      if (!made) return fail("the table has not changed so");
      agreed_ = std::max(agreed_, *made);
      if (std::cmp_less_equal(answer->agreed_version(), *made)) fail("it names an older version");
      if (request.index_updates(0).has_remove() && drops == drops_sent_)
        fail("no node has tried to drop its view");
    }
    if (!IsDefiniteRefusal(answer.status())) return;
    if (!table_.Withdraw(update)) return fail("it has changed the table");
    const auto refuses_so = [&](const TableState& table) {
      return TableAfter(request, table).status().code() == answer.status().code();
    };
    const bool contended = absl::IsAlreadyExists(answer.status()) && table_.now() > began;
    if (!contended && !table_.AnySince(began, refuses_so))
      fail("DynamoDB would not have answered so");
  };
}

Checks::Judge<TableDescription> Checks::Expect(const DescribeTable& /*request*/) {
  return [this, agreed = agreed_,
          built = LiveViews(&IndexHistory::built)](const absl::StatusOr<TableDescription>& answer) {
    const auto fail = [&](std::string_view but) {
      FailReply("DescribeTable", answer.status(), but);
    };
    if (IsDefiniteRefusal(answer.status())) fail("the table exists");
    if (!answer.ok()) return;
    for (const TableDescription::GlobalIndex& described : answer->global_indexes()) {
      const auto is_it = [&](const IndexHistory* view) {
        return view->index.id() == described.id() && !view->removed;
      };
      if (described.status() == TableDescription::ACTIVE || std::ranges::none_of(built, is_it))
        continue;
      sim_.Fail(kHonestStatus, Concat("index ", described.name(),
                                      " is reported as CREATING, though every node had built it"));
    }
    if (!table_.AnySince(agreed,
                         [&](const TableState& table) { return Describes(*answer, table); })) {
      fail("the table has not had those indexes since its last acknowledged change");
    }
  };
}

Checks::Judge<Items> Checks::Expect(const ReadIndex& request) {
  return [this, request, agreed = agreed_, built = LiveViews(&IndexHistory::built),
          changes = view_changes_](const absl::StatusOr<Items>& answer) {
    const auto fail = [&](std::string_view but) {
      FailReply("reading index " + request.name(), answer.status(), but);
    };
    if (IsDefiniteRefusal(answer.status())) {
      const bool servable = std::ranges::any_of(built, [&](const IndexHistory* view) {
        return view->index.name() == request.name() && view->added <= agreed && !view->removed;
      });
      if (servable) fail("it has been ACTIVE throughout");
    }
    if (!answer.ok()) return;
    if (!AnyViewSince(agreed, [&](const IndexHistory& view) {
          return view.index.name() == request.name() && view.built;
        })) {
      return fail("no such index has been ACTIVE since the table's last acknowledged change");
    }
    const std::string flaw =
        FlawInRows(request, *answer, changes == view_changes_ && agreed == table_.now());
    if (!flaw.empty()) fail(flaw);
  };
}

std::string Checks::FlawInRows(const ReadIndex& request, const Items& reply, bool nothing_changed) {
  sim_.Sometimes("a client reads rows from an index", !reply.items().empty());
  for (const Item& item : reply.items()) {
    const auto is_source = [&](const ItemState& state) {
      return state.item && SameItem(*state.item, item);
    };
    if (HistoryOf(item.key()).states.AnySince(0, is_source)) continue;
    return Concat("it gave item ", KeyText(item.key()), " as ", ItemText(item),
                  ", which it has never been");
  }
  if (!nothing_changed) return "";
  const Index index = *FindIndex(StoredSchema(storage_), request.name());
  std::vector<Item> stored;
  storage_.ForEach({.table = ViewTable(index.id())}, [&](const cassandra::Row& row) {
    Item item = ParseViewRow(row);
    const std::string& partition = index.has_partition_key()
                                       ? FindAttribute(item, index.partition_key().name())->value()
                                       : item.key().partition();
    if (request.has_partition() && partition != request.partition()) return;
    if (stored.size() < kMaxRowsRead) stored.push_back(std::move(item));
  });
  const auto same = [](const Item& a, const Item& b) {
    return KeyText(a.key()) == KeyText(b.key()) && SameItem(a, b);
  };
  if (std::equal(stored.begin(), stored.end(), reply.items().begin(), reply.items().end(), same))
    return "";
  return Concat("its ", reply.items_size(), " rows are not the ", stored.size(),
                " that the index has");
}

Checks::Views Checks::LiveViews(bool IndexHistory::* flag) const {
  Views views;
  for (const IndexHistory* view : live_) {
    if (view->*flag) views.push_back(view);
  }
  return views;
}

bool Checks::AnyViewSince(Moment moment, absl::FunctionRef<bool(const IndexHistory&)> holds) const {
  for (auto view = removed_.rbegin(); view != removed_.rend() && (*view)->removed > moment;
       ++view) {
    if (holds(**view)) return true;
  }
  return std::ranges::any_of(live_, [&](const IndexHistory* view) { return holds(*view); });
}

void Checks::FailReply(std::string_view request, const absl::Status& answer, std::string_view but,
                       Location where) {
  sim_.Fail(kRepliesTruthful,
            Concat(request, answer.ok() ? " succeeded" : Concat(" was refused (", answer, ")"),
                   ", but ", but),
            where);
}

}  // namespace detsim::online_index
