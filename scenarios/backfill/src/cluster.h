// The nodes and the data of a run, for the scenario and for stories.

#ifndef DETSIM_BACKFILL_CLUSTER_H_
#define DETSIM_BACKFILL_CLUSTER_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "detsim/backfill/schema.h"
#include "detsim/backfill/server.h"
#include "detsim/backfill/workload.pb.h"
#include "detsim/cassandra/storage.h"
#include "detsim/sim.h"

namespace detsim::backfill {

using workload::Op;
using workload::Setup;

// Past the 120 s after which a build counts as abandoned.
inline constexpr Duration kMaxFaultLength = std::chrono::seconds(200);

// Numbers count from 0, and names from 1: "server-1", "1", "table1".
std::string ServerName(std::uint32_t server);
std::string AccountName(std::uint32_t account);
std::uint32_t AccountNumber(const std::string& name);
std::string TableName(std::uint32_t account);
std::string IndexName(std::string_view attribute);
std::string_view AttributeOf(const Op& op);
// Empty for a scan.
std::string KeyToQuery(const Op& op);

// Three items share each partition.
Item NumberedItem(std::uint32_t number, Op::Colour colour);

// Adds the node "cassandra", with an empty catalog.
cassandra::Storage& AddCassandra(Sim& sim);
Node AddServer(Sim& sim, std::uint32_t server, const Config& config, const Behaviour& behaviour);

// These bypass the servers.
void LoadAccount(cassandra::Storage& storage, std::uint32_t account);
void LoadItem(cassandra::Storage& storage, std::uint32_t account, const Item& item);
// The first `count` numbered items, of all colours.
void LoadItems(cassandra::Storage& storage, std::uint32_t account, std::uint32_t count);
// A complete index by_colour.
void LoadActiveIndex(cassandra::Storage& storage, std::uint32_t account);

// The fault mix of every variant.
void AllowAllFaults(Sim& sim);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_CLUSTER_H_
