// The nodes, the data and the requests of a run, for the scenario and for stories.

#ifndef DETSIM_ONLINE_INDEX_CLUSTER_H_
#define DETSIM_ONLINE_INDEX_CLUSTER_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "detsim/cassandra/storage.h"
#include "detsim/online_index/server.h"
#include "detsim/online_index/workload.pb.h"
#include "detsim/sim.h"

namespace detsim::online_index {

// Past the longest back-off, of 60 s.
inline constexpr Duration kMaxFaultLength = std::chrono::seconds(100);

// Numbers count from 0, and names from 1: "node-1", "gsi-1", "p1/1".
std::string NodeName(std::uint32_t node);
std::vector<std::string> NodeNames(std::uint32_t count);
inline constexpr std::uint32_t kLocalIndex = 3;  // "lsi"
std::string IndexName(std::uint32_t index);
// Two items share each partition, but all that are `wide` share one.
ItemKey NumberedKey(std::uint32_t item, bool wide = false);
ItemKey KeyOf(const workload::Op& op);
Item NumberedItem(std::uint32_t item, const workload::Values& values, bool wide = false);

// Adds the node "cassandra", with the system tables.
cassandra::Storage& AddCassandra(Sim& sim);
Node AddServer(Sim& sim, std::uint32_t node, const Config& config, const Behaviour& behaviour);

// Stores what the nodes would have, had `table` been created and `items` put into it.
void LoadTable(cassandra::Storage& storage, const CreateTable& table,
               const std::vector<Item>& items, const Behaviour& behaviour);

CreateTable CreateTableRequest(bool global_index, bool local_index);
CreateTable CreateTableRequest(workload::Op::Extent extent);
UpdateTable CreateIndexRequest(std::uint32_t index, workload::Keys keys);
UpdateTable DeleteIndexRequest(std::uint32_t index);
// `id` goes into the attribute "op", which makes each version of an item unique.
WriteItem WriteRequest(std::uint32_t id, const workload::Op& op);

ReadIndex QueryRequest(const workload::Op& op);
// These two share out the flaws.
UpdateTable MalformedUpdate(const workload::Op& op);
WriteItem MalformedWrite(std::uint32_t id, const workload::Op& op);

// The fault mix of every variant.
void AllowAllFaults(Sim& sim);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_CLUSTER_H_
