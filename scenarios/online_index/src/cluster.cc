#include "cluster.h"

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#include "detsim/cassandra/server.h"
#include "detsim/online_index/items.h"
#include "detsim/online_index/schema.h"
#include "reference.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

constexpr auto kUnknownType = static_cast<Type>(3);

Attribute MakeAttribute(std::string_view name, Type type, std::string value) {
  Attribute attribute;
  attribute.mutable_name()->assign(name);
  attribute.set_type(type);
  attribute.set_value(std::move(value));
  return attribute;
}

Attribute AttributeOf(std::string_view name, workload::Value value) {
  constexpr std::array<std::size_t, 5> kLengths = {1024, 1025, 2048, 2049, 66'500};
  switch (value) {
    case workload::RED:
      return MakeAttribute(name, STRING, "red");
    case workload::BLUE:
      return MakeAttribute(name, STRING, "blue");
    case workload::ONE:
      return MakeAttribute(name, NUMBER, "1");
    case workload::TWO:
      return MakeAttribute(name, NUMBER, "2");
    case workload::BYTES:
      return MakeAttribute(name, BINARY, "red");
    case workload::EMPTY:
      return MakeAttribute(name, STRING, "");
    default:
      return MakeAttribute(name, STRING,
                           std::string(kLengths.at(value - workload::LONG_1024), 'x'));
  }
}

template <class Request>
void Define(Request& request, std::string name, Type type) {
  AttributeDefinition& definition = *request.add_attribute_definitions();
  definition.set_name(std::move(name));
  definition.set_type(type);
}

void LoadItem(cassandra::Storage& storage, const Schema& schema, const Item& item) {
  BaseRow row{.item = item, .live = true, .timestamp = 1};
  row.PlaceAttributes(schema);
  storage.Load(ReplaceBaseRow({}, row));
  for (const Index& index : schema.indexes()) {
    if (!IsEligible(index, item)) continue;
    storage.Load(InsertViewRow(index, ViewKeyOf(index, item), item).At(row.timestamp));
  }
}

}  // namespace

std::string NodeName(std::uint32_t node) { return Concat("node-", node + 1); }

std::vector<std::string> NodeNames(std::uint32_t count) {
  std::vector<std::string> names(count);
  for (std::uint32_t node = 0; node < count; ++node) names[node] = NodeName(node);
  return names;
}

std::string IndexName(std::uint32_t index) {
  return index == kLocalIndex ? "lsi" : Concat("gsi-", index + 1);
}

ItemKey NumberedKey(std::uint32_t item, bool wide) {
  ItemKey key;
  key.set_partition(wide ? "wide" : Concat("p", item / 2 + 1));
  key.set_sort(Concat((wide ? item : item % 2) + 1));
  return key;
}

ItemKey KeyOf(const workload::Op& op) {
  ItemKey key = NumberedKey(op.item(), op.wide());
  if (op.longest_key()) {
    key.mutable_partition()->resize(2048, 'x');
    key.mutable_sort()->resize(1024, 'x');
  }
  return key;
}

Item NumberedItem(std::uint32_t item, const workload::Values& values, bool wide) {
  Item made;
  *made.mutable_key() = NumberedKey(item, wide);
  if (values.colour() != workload::ABSENT) {
    *made.add_attributes() = AttributeOf("colour", values.colour());
  }
  if (values.size() != workload::ABSENT) {
    *made.add_attributes() = AttributeOf("size", values.size());
  }
  return made;
}

cassandra::Storage& AddCassandra(Sim& sim) {
  auto& storage = sim.Make<cassandra::Storage>();
  for (const std::string_view table : kSystemTables) storage.CreateTable(table);
  sim.AddNode("cassandra", [&storage](Env& env) {
    cassandra::Serve(env, storage, {.max_write_delay = kMaxFaultLength}).IgnoreError();
  });
  return storage;
}

Node AddServer(Sim& sim, std::uint32_t node, const Config& config, const Behaviour& behaviour) {
  return sim.AddNode(NodeName(node), [config, behaviour](Env& env) {
    Serve(env, config, behaviour).IgnoreError();
  });
}

void LoadTable(cassandra::Storage& storage, const CreateTable& table,
               const std::vector<Item>& items, const Behaviour& behaviour) {
  const Schema schema = FirstSchema(table, behaviour).value();
  storage.CreateTable(kBaseTable);
  for (const Index& index : schema.indexes()) storage.CreateTable(ViewTable(index.id()));
  storage.Load(PublishSchema(schema));
  for (const Item& item : items) LoadItem(storage, schema, item);
}

CreateTable CreateTableRequest(bool global_index, bool local_index) {
  CreateTable request;
  if (global_index) {
    *request.add_global_indexes() =
        CreateIndexRequest(0, workload::COLOUR).index_updates(0).create();
    Define(request, "colour", STRING);
  }
  if (local_index) {
    IndexSpec& spec = *request.add_local_indexes();
    spec.set_name(IndexName(kLocalIndex));
    spec.set_sort_key("size");
    Define(request, "size", NUMBER);
  }
  return request;
}

CreateTable CreateTableRequest(workload::Op::Extent extent) {
  using workload::Op;
  constexpr std::array<std::size_t, Op::Extent_ARRAYSIZE> kSizes = {20, 21, 5, 6, 3, 2, 255, 256};
  const std::size_t size = kSizes.at(extent);
  CreateTable request = CreateTableRequest(/*global_index=*/true, /*local_index=*/true);
  if (extent >= Op::NAME_OF_3) {
    std::string name = "_-.";
    name.resize(size, 'Z');
    request.mutable_global_indexes(0)->set_name(name);
    return request;
  }
  auto& specs = extent >= Op::LOCAL_INDEXES_5 ? *request.mutable_local_indexes()
                                              : *request.mutable_global_indexes();
  for (std::size_t i = 1; i < size; ++i) {
    IndexSpec spec = specs[0];
    spec.set_name(Concat("more-", i));
    specs.Add(std::move(spec));
  }
  return request;
}

UpdateTable CreateIndexRequest(std::uint32_t index, workload::Keys keys) {
  UpdateTable request;
  IndexSpec& spec = *request.add_index_updates()->mutable_create();
  spec.set_name(IndexName(index));
  const bool by_size = keys == workload::SIZE || keys == workload::SIZE_THEN_COLOUR;
  spec.set_partition_key(by_size ? "size" : "colour");
  Define(request, spec.partition_key(),
         keys == workload::COLOUR             ? STRING
         : keys == workload::COLOUR_AS_BINARY ? BINARY
                                              : NUMBER);
  if (keys == workload::SIZE_THEN_COLOUR) {
    spec.set_sort_key("colour");
    Define(request, "colour", STRING);
  }
  return request;
}

UpdateTable DeleteIndexRequest(std::uint32_t index) {
  UpdateTable request;
  request.add_index_updates()->set_remove(IndexName(index));
  return request;
}

WriteItem WriteRequest(std::uint32_t id, const workload::Op& op) {
  WriteItem request;
  *request.mutable_key() = KeyOf(op);
  if (op.kind() == workload::Op::DELETE_ITEM) {
    request.set_kind(WriteItem::DELETE);
    return request;
  }
  workload::Values values = op.values();
  if (op.kind() == workload::Op::UPDATE_COLOUR) {
    request.set_kind(WriteItem::UPDATE);
    values.clear_size();
    if (values.colour() == workload::ABSENT) request.add_remove("colour");
  }
  Item item = NumberedItem(op.item(), values);
  request.mutable_set()->Swap(item.mutable_attributes());
  *request.add_set() = MakeAttribute("op", NUMBER, Concat(id));
  return request;
}

ReadIndex QueryRequest(const workload::Op& op) {
  ReadIndex request;
  request.set_name(IndexName(op.index()));
  if (op.values().colour() == workload::ABSENT) return request;
  request.set_partition(op.index() == kLocalIndex ? NumberedKey(op.item(), op.wide()).partition()
                                                  : AttributeOf("", op.values().colour()).value());
  return request;
}

UpdateTable MalformedUpdate(const workload::Op& op) {
  using workload::Op;
  UpdateTable request = CreateIndexRequest(op.index(), workload::COLOUR);
  UpdateTable::IndexUpdate& update = *request.mutable_index_updates(0);
  if (op.flaw() == Op::TWO_ACTIONS) update.set_remove(IndexName(0));
  if (op.flaw() == Op::BAD_INDEX_NAME)
    update.mutable_create()->set_name(op.index() == 0 ? "a b" : "ab");
  if (op.flaw() == Op::SAME_KEY_TWICE) update.mutable_create()->set_sort_key("colour");
  if (op.flaw() == Op::TWO_ENTRIES) request.add_index_updates()->set_remove(IndexName(0));
  if (op.flaw() == Op::STREAM_CHANGE) request.set_stream_enabled(true);
  if (op.flaw() == Op::MISSING_DEFINITION) request.clear_attribute_definitions();
  if (op.flaw() == Op::UNUSED_DEFINITION) Define(request, "size", NUMBER);
  if (op.flaw() == Op::REPEATED_DEFINITION) Define(request, "colour", STRING);
  if (op.flaw() == Op::UNKNOWN_KEY_TYPE) {
    request.mutable_attribute_definitions(0)->set_type(kUnknownType);
  }
  if (op.flaw() == Op::NO_PARTITION_KEY) {
    update.mutable_create()->set_sort_key("colour");
    update.mutable_create()->clear_partition_key();
  }
  if (op.flaw() == Op::DEFINITION_WITH_DELETE) {
    update.clear_create();
    update.set_remove(IndexName(op.index()));
  }
  if (op.flaw() == Op::NO_ACTION) request.Clear();
  return request;
}

WriteItem MalformedWrite(std::uint32_t id, const workload::Op& op) {
  using workload::Op;
  WriteItem request = WriteRequest(id, op);
  ItemKey& key = *request.mutable_key();
  if (op.flaw() == Op::EMPTY_ITEM_KEY) key.clear_partition();
  if (op.flaw() == Op::LONG_ITEM_KEY && op.index() == 0) key.set_sort(std::string(1025, 'x'));
  if (op.flaw() == Op::LONG_ITEM_KEY && op.index() != 0) key.set_partition(std::string(2049, 'x'));
  if (op.flaw() == Op::NAMELESS_ATTRIBUTE) request.add_set()->set_value("x");
  if (op.flaw() == Op::UNKNOWN_OPERATION) request.set_kind(static_cast<WriteItem::Kind>(3));
  if (op.flaw() == Op::UNKNOWN_ATTRIBUTE_TYPE) {
    *request.add_set() = MakeAttribute("odd", kUnknownType, "x");
  }
  if (op.flaw() == Op::LARGE_ITEM) {
    *request.add_set() = MakeAttribute("large", STRING, std::string(kMaxItemBytes, 'x'));
  }
  return request;
}

void AllowAllFaults(Sim& sim) {
  // A driver sends statements again. Every other connection is TCP, and sends nothing twice.
  sim.Allow((MessageLoss() | Duplicates("cassandra") | Delays() | Partitions() |
             OneWayPartitions() | Crashes("node-*") | Crashes("cassandra") | Pauses("node-*") |
             Stalls("node-*") | ClockOffsets() | ClockJumps() | ClockDrift())
                .UpTo(kMaxFaultLength));
}

}  // namespace detsim::online_index
