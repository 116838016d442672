#include "replies.h"

#include <algorithm>
#include <vector>

#include "checks.h"
#include "detsim/backfill/server.h"
#include "stored.h"

namespace detsim::backfill {
namespace {

std::string Shown(const std::optional<std::string>& attributes) {
  return attributes ? Concat("{", *attributes, "}") : "no item";
}

std::optional<std::string> AttributesIn(const cassandra::Row* row) {
  return row ? row->cells.Text("item") : std::nullopt;
}

}  // namespace

bool IsRefusal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
         absl::IsAlreadyExists(status) || absl::IsFailedPrecondition(status);
}

Replies::Replies(Sim& sim, cassandra::Storage& storage, Workers& workers)
    : sim_(sim), storage_(storage), workers_(workers) {
  for (const Index& index : StoredIndexes(storage)) {
    if (index.active) activated_.insert(index.id);
  }
  storage.OnRowChange(std::bind_front(&Replies::OnRowChange, this));
  storage.OnSchemaChange([this](const cassandra::SchemaChange&) { ++index_changes_; });
}

template <class Reply, class Request>
Replies::Judge<Reply> Replies::ExpectIntruder(const Request& request) {
  if (OwnerOf(storage_, request.table()) == request.account()) return nullptr;
  return [this, request](const absl::StatusOr<Reply>& answer) {
    const bool refused = absl::IsNotFound(answer.status());
    sim_.Sometimes("a request for another account's table is refused", refused);
    if (refused || (!answer.ok() && !IsRefusal(answer.status()))) return;
    sim_.Fail(kTenantIsolation,
              Concat("account ", request.account(), " asked for ", request.table(),
                     ", which is another's, and was told ", answer.status()));
  };
}

Replies::Judge<Done> Replies::Expect(const WriteItem& request) {
  if (auto intruder = ExpectIntruder<Done>(request)) return intruder;
  const Key key(request.table(), Item{request.partition(), request.sort()}.Key());
  const Attributes wanted =
      request.has_attributes() ? Attributes(request.attributes()) : std::nullopt;
  Audited<Attributes>& item = ItemAt(key);
  const auto write = item.Begin(
      [wanted](const Attributes&) { return std::optional<Attributes>(std::in_place, wanted); });
  return [=, this, &item](const absl::StatusOr<Done>& answer) {
    const auto what = [&] {
      return Concat("writing ", Shown(wanted), " to ", key.second, " of ", key.first);
    };
    if (answer.ok() && !item.AcknowledgeOverwrite(write)) {
      Fail(what(), answer.status(), Concat("it has been ", Shown(item.state()), " throughout"));
    }
    if (IsRefusal(answer.status())) Fail(what(), answer.status(), "nothing stands against it");
  };
}

Replies::Judge<Items> Replies::Expect(const GetItem& request) {
  if (auto intruder = ExpectIntruder<Items>(request)) return intruder;
  const Key key(request.table(), Item{request.partition(), request.sort()}.Key());
  const Audited<Attributes>& item = ItemAt(key);
  return [this, key, &item, began = item.now()](const absl::StatusOr<Items>& answer) {
    const auto what = [&] { return Concat("reading ", key.second, " of ", key.first); };
    if (IsRefusal(answer.status())) Fail(what(), answer.status(), "nothing stands against it");
    if (!answer.ok()) return;
    if (!answer->items().empty() && answer->items(0).key() != key.second) {
      return Fail(what(), answer.status(), "it gave item " + answer->items(0).key());
    }
    const Attributes seen =
        answer->items().empty() ? std::nullopt : Attributes(answer->items(0).attributes());
    if (item.AnySince(began, [&](const Attributes& state) { return state == seen; })) return;
    Fail(what(), answer.status(),
         Concat("it gave ", Shown(seen), ", and the item is ", Shown(item.state())));
  };
}

Replies::Judge<Done> Replies::Expect(const AddIndex& request) {
  if (auto intruder = ExpectIntruder<Done>(request)) return intruder;
  Audited<Named>& name = NameAt({request.table(), request.name()});
  const Named added{request.id(), DefinitionFor(request.attribute())};
  const auto add = name.Begin(
      [added](const Named& old) { return old.id.empty() ? std::optional(added) : std::nullopt; });
  // A request that fails half way may take its index away again.
  const auto undo = name.Begin(
      [added](const Named& old) { return old == added ? std::optional(Named()) : std::nullopt; });
  return [=, this, &name](const absl::StatusOr<Done>& answer) {
    if (!answer.ok() && !IsRefusal(answer.status())) return;
    const auto fail = [&](std::string_view but) {
      Fail(Concat("adding index ", request.name(), " (id ", added.id, ") to ", request.table()),
           answer.status(), but);
    };
    if (!name.Withdraw(undo)) return fail("the index has come and gone");
    if (answer.ok()) {
      if (!name.Acknowledge(add)) fail("the catalog has never had it");
    } else if (!name.Withdraw(add)) {
      fail("the index has been added");
    } else if (!absl::IsFailedPrecondition(answer.status()) &&
               !(absl::IsAlreadyExists(answer.status()) && name.MayRefuse(add))) {
      fail("the name has been free throughout");
    }
  };
}

Replies::Judge<Done> Replies::Expect(const DeleteIndex& request) {
  if (auto intruder = ExpectIntruder<Done>(request)) return intruder;
  Audited<Named>& name = NameAt({request.table(), request.name()});
  const auto removal = name.Begin(
      [](const Named& old) { return old.id.empty() ? std::nullopt : std::optional(Named()); });
  return [=, this, &name](const absl::StatusOr<Done>& answer) {
    const auto fail = [&](std::string_view but) {
      Fail(Concat("deleting index ", request.name(), " of ", request.table()), answer.status(),
           but);
    };
    if (answer.ok() && !name.Acknowledge(removal)) fail("no such index has gone");
    if (!IsRefusal(answer.status())) return;
    if (!name.Withdraw(removal)) return fail("it has deleted the index");
    if (!name.MayRefuse(removal)) fail("the index has been there throughout");
  };
}

Replies::Judge<Items> Replies::Expect(const ReadIndex& request) {
  if (auto intruder = ExpectIntruder<Items>(request)) return intruder;
  const Audited<Named>& name = NameAt({request.table(), request.name()});
  const std::string active_before = activated_.contains(name.state().id) ? name.state().id : "";
  return [=, this, &name, began = name.now(),
          changes = index_changes_](const absl::StatusOr<Items>& answer) {
    const auto fail = [&](std::string_view but) {
      Fail(Concat("reading index ", request.name(), " of ", request.table()), answer.status(), but);
    };
    const auto is_active = [&](const Named& index) { return activated_.contains(index.id); };
    const auto justifies_refusal = [&](const Named& index) {
      if (absl::IsNotFound(answer.status())) return index.id.empty();
      return absl::IsFailedPrecondition(answer.status()) && !index.id.empty() &&
             index.id != active_before;
    };
    if (IsRefusal(answer.status()) && !name.AnySince(began, justifies_refusal)) {
      fail("that has not been so at any time during the call");
    }
    sim_.Sometimes("a read of a CREATING index is refused",
                   absl::IsFailedPrecondition(answer.status()));
    if (!answer.ok()) return;
    if (!name.AnySince(began, is_active))
      return fail("no such index has been ACTIVE during the call");
    const std::string flaw = FlawInRows(request, *answer, changes == index_changes_);
    if (!flaw.empty()) fail(flaw);
  };
}

Replies::Judge<Done> Replies::Expect(const EnableTtl& request) {
  if (auto intruder = ExpectIntruder<Done>(request)) return intruder;
  const bool indexed =
      std::ranges::count(StoredIndexes(storage_), request.table(), &Index::table) > 0;
  return [this, request, blocked = indexed && delayed_propagation_,
          changes = catalog_changes_](const absl::StatusOr<Done>& answer) {
    const auto fail = [&](std::string_view but) {
      Fail("enabling TTL on " + request.table(), answer.status(), but);
    };
    const bool same_indexes = changes == catalog_changes_;
    if (answer.ok()) {
      if (blocked && same_indexes) fail("it has an index that is propagated asynchronously");
      if (!storage_.Find({kTableCatalog, request.table()})
               ->cells.Is("ttl_attribute", request.attribute())) {
        fail("the attribute is not stored");
      }
    } else if (IsRefusal(answer.status())) {
      const bool may_be_blocked = blocked || (delayed_propagation_ && !same_indexes);
      if (!may_be_blocked || !absl::IsInvalidArgument(answer.status()))
        fail("nothing stands against it");
    }
  };
}

void Replies::JudgeMalformed(std::string_view flaw, const absl::Status& answer) {
  if (absl::IsInvalidArgument(answer) || (!answer.ok() && !IsRefusal(answer))) return;
  Fail(Concat("a request with the flaw ", flaw), answer, "it must be refused as malformed");
}

std::string Replies::FlawInRows(const ReadIndex& request, const Items& reply,
                                bool nothing_changed) {
  sim_.Sometimes("a client reads rows from an index", !reply.items().empty());
  std::vector<std::pair<std::string, Attributes>> given;
  for (const Items::Item& item : reply.items()) {
    const auto is_source = [&](const Attributes& state) { return state == item.attributes(); };
    if (!ItemAt({request.table(), item.key()}).AnySince(0, is_source)) {
      return Concat("it gave ", item.key(), " as ", Shown(item.attributes()),
                    ", which it has never been");
    }
    given.emplace_back(item.key(), item.attributes());
  }
  if (!nothing_changed) return "";
  const Index index =
      Index::FromRow(*storage_.Find({kIndexCatalog, request.table(), request.name()}));
  const std::string table = DataTableOf(storage_, index);
  cassandra::Query query{.table = table, .limit = kMaxRowsRead};
  if (request.has_key()) query.partition = request.key();
  std::vector<std::pair<std::string, Attributes>> stored;
  storage_.ForEach(query, [&](const cassandra::Row& row) {
    stored.emplace_back(row.clustering, AttributesIn(&row));
  });
  if (given == stored) return "";
  return Concat("its ", given.size(), " rows are not the ", stored.size(), " that the index has");
}

Replies::Named Replies::NamedIn(const cassandra::Row* row) {
  if (row == nullptr || !row->cells.Has("id")) return {};
  return {*row->cells.Text("id"), row->cells.Text("definition").value_or("")};
}

Audited<Replies::Attributes>& Replies::ItemAt(const Key& key) {
  if (const auto known = items_.find(key); known != items_.end()) return known->second;
  const std::string table = AccountTable(OwnerOf(storage_, key.first), key.first);
  return items_.emplace(key, StoredAttributes(storage_, table, key.second)).first->second;
}

Audited<Replies::Named>& Replies::NameAt(const Key& key) {
  const std::optional<cassandra::Row> row = storage_.Find({kIndexCatalog, key.first, key.second});
  return names_.try_emplace(key, NamedIn(row ? &*row : nullptr)).first->second;
}

void Replies::OnRowChange(const cassandra::RowChange& change) {
  const cassandra::Mutation& write = change.mutation;
  const std::string_view table = LocalName(change.table);
  if (change.table == kIndexCatalog) {
    ++index_changes_;
    const Named before = NamedIn(change.before);
    const Named after = NamedIn(change.after);
    if (after != before) ++catalog_changes_;
    if (!after.id.empty() && change.after->cells.Is("status", "ACTIVE"))
      activated_.insert(after.id);
    Audited<Named>& name =
        names_.try_emplace({write.partition(), write.clustering()}, before).first->second;
    if (name.Observe(after)) return;
    const auto shown = [](const Named& index) {
      return index.id.empty() ? "none" : "id " + index.id;
    };
    sim_.Fail(kRepliesTruthful,
              Concat("index ", write.clustering(), " of ", write.partition(), " went from ",
                     shown(before), " to ", shown(after), ", which no open request asked for"));
  } else if (DataTableName::Parse(table)) {
    ++index_changes_;
  } else if (change.table != kTableCatalog && table != kHolds && table != kQueue) {
    const Key key(table, Item{write.partition(), write.clustering()}.Key());
    const Attributes before = AttributesIn(change.before);
    const Attributes after = AttributesIn(change.after);
    if (items_.try_emplace(key, before).first->second.Observe(after)) return;
    sim_.Fail(kRepliesTruthful,
              Concat("item ", key.second, " of ", table, " went from ", Shown(before), " to ",
                     Shown(after), ", which no open request asked for"));
  }
}

void Replies::Fail(std::string_view request, const absl::Status& answer, std::string_view but,
                   Location where) {
  sim_.Fail(kRepliesTruthful,
            Concat(request, answer.ok() ? " succeeded" : Concat(" was refused (", answer, ")"),
                   ", but ", but),
            where);
}

}  // namespace detsim::backfill
