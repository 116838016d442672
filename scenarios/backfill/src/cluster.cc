#include "cluster.h"

#include <array>
#include <vector>

#include "detsim/cassandra/server.h"

namespace detsim::backfill {

std::string ServerName(std::uint32_t server) { return Concat("server-", server + 1); }
std::string AccountName(std::uint32_t account) { return Concat(account + 1); }
std::uint32_t AccountNumber(const std::string& name) { return std::stoi(name) - 1; }
std::string TableName(std::uint32_t account) { return Concat("table", account + 1); }
std::string IndexName(std::string_view attribute) { return Concat("by_", attribute); }
std::string_view AttributeOf(const Op& op) { return op.by_size() ? "size" : "colour"; }

std::string KeyToQuery(const Op& op) {
  if (op.colour() == Op::NO_COLOUR) return "";
  return std::string(IndexKey(NumberedItem(0, op.colour()).attributes, AttributeOf(op)));
}

Item NumberedItem(std::uint32_t number, Op::Colour colour) {
  constexpr std::array kAttributes = {"size=1,colour=red", "size=1,colour=blue",
                                      "size=2,colours=all"};
  return {Concat("p", number / 3), Concat("s", number % 3), kAttributes.at(colour), /*version=*/1};
}

cassandra::Storage& AddCassandra(Sim& sim) {
  auto& storage = sim.Make<cassandra::Storage>();
  storage.CreateTable(kTableCatalog);
  storage.CreateTable(kIndexCatalog);
  sim.AddNode("cassandra", [&storage](Env& env) {
    cassandra::Serve(env, storage, {.max_write_delay = kMaxFaultLength}).IgnoreError();
  });
  return storage;
}

Node AddServer(Sim& sim, std::uint32_t server, const Config& config, const Behaviour& behaviour) {
  return sim.AddNode(ServerName(server), [config, behaviour](Env& env) {
    Serve(env, config, behaviour).IgnoreError();
  });
}

void LoadAccount(cassandra::Storage& storage, std::uint32_t account) {
  const std::string name = AccountName(account);
  const std::string table = TableName(account);
  storage.CreateTable(AccountTable(name, table));
  storage.CreateTable(AccountTable(name, kHolds));
  storage.CreateTable(AccountTable(name, kQueue));
  storage.Load(cassandra::Insert({kTableCatalog, table},
                                 cassandra::Cells().Set("account", name).Set("revision", 1)));
}

void LoadItem(cassandra::Storage& storage, std::uint32_t account, const Item& item) {
  storage.Load(cassandra::Update(
      {AccountTable(AccountName(account), TableName(account)), item.partition, item.sort},
      cassandra::Cells().Set("item", item.attributes).Set("version", item.version)));
}

void LoadItems(cassandra::Storage& storage, std::uint32_t account, std::uint32_t count) {
  constexpr std::array kColours = {Op::RED, Op::BLUE, Op::RED, Op::NO_COLOUR};
  for (std::uint32_t i = 0; i < count; ++i) {
    LoadItem(storage, account, NumberedItem(i, kColours[i % kColours.size()]));
  }
}

void LoadActiveIndex(cassandra::Storage& storage, std::uint32_t account) {
  const std::string name = AccountName(account);
  const std::string table = TableName(account);
  const std::string id = Concat("old", name);
  const std::string data_table = AccountTable(name, DataTableName{id}.ToString());
  storage.CreateTable(data_table);
  for (const cassandra::Row& row : storage.Read({.table = AccountTable(name, table)})) {
    const Item item = Item::FromRow(row);
    const std::string_view key = IndexKey(item.attributes, "colour");
    if (key.empty()) continue;
    storage.Load(cassandra::Update({data_table, key, item.Key()},
                                   cassandra::Cells().Set("item", item.attributes))
                     .At(item.version));
  }
  cassandra::Cells cells;
  cells.Set("id", id).Set("definition", DefinitionFor("colour")).Set("status", "ACTIVE");
  storage.Load(cassandra::Insert({kIndexCatalog, table, IndexName("colour")}, cells));
}

void AllowAllFaults(Sim& sim) {
  // A driver sends statements again. A client that repeats a request makes a new one.
  sim.Allow((MessageLoss() | Duplicates("cassandra") | Delays() | Partitions() |
             OneWayPartitions() | Crashes("server-*") | Crashes("cassandra") | Pauses("server-*") |
             Stalls("server-*") | ClockOffsets() | ClockJumps() | ClockDrift())
                .UpTo(kMaxFaultLength));
}

}  // namespace detsim::backfill
