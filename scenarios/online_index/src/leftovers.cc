#include "leftovers.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "cluster.h"
#include "detsim/online_index/schema.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

// Worked out apart from the nodes' Ring, which is under test. Offsets count from the least token.
struct Shards {
  static constexpr std::uint64_t kLeast = std::uint64_t{1} << 63;

  explicit Shards(std::uint64_t count) : width(std::numeric_limits<std::uint64_t>::max() / count) {}

  cassandra::Token Boundary(std::uint64_t shard, std::uint32_t part) const {
    return static_cast<cassandra::Token>(kLeast + shard * width + part * (width / kShardParts));
  }
  std::uint32_t PartOf(cassandra::Token token) const {
    const std::uint64_t offset = (static_cast<std::uint64_t>(token) - kLeast - 1) % width;
    return std::min<std::uint32_t>(offset / (width / kShardParts), kShardParts - 1);
  }

  std::uint64_t width;
};

Index Publish(cassandra::Storage& storage, Checks& checks, const UpdateTable& request) {
  checks.Expect(request);  // It was never answered.
  Schema schema = StoredSchema(storage);
  schema.set_version(schema.version() + 1);
  schema.set_last_index_id(schema.last_index_id() + 1);
  Index& index = *schema.add_indexes();
  index.set_id(schema.last_index_id());
  index.set_name(request.index_updates(0).create().name());
  *index.mutable_partition_key() = request.attribute_definitions(0);
  storage.CreateTable(ViewTable(index.id()));
  storage.Load(PublishSchema(schema));
  return index;
}

}  // namespace

void LoadUnfinishedBuilds(cassandra::Storage& storage, Checks& checks,
                          const workload::Setup& setup) {
  const std::uint32_t per_node = setup.extra_shards() + 1;
  const Shards shards(std::uint64_t{per_node} * setup.nodes_size());
  std::uint32_t number = 0;
  for (const workload::Setup::UnfinishedBuild& build : setup.unfinished_builds()) {
    ++number;
    const Index index =
        Publish(storage, checks,
                CreateIndexRequest(number, number == 1 ? workload::COLOUR : workload::SIZE));
    for (int node = 0; node < setup.nodes_size(); ++node) {
      storage.Load(RecordStatus({index.id(), NodeName(node), /*success=*/false}));
      for (std::uint32_t i = 0; i < per_node; ++i) {
        const std::uint64_t shard = std::uint64_t{per_node} * node + i;
        storage.Load(
            SaveProgress(ShardName(NodeName(node), i),
                         {index.id(), shards.Boundary(shard, build.first()),
                          shards.Boundary(shard, (build.first() + build.copied()) % kShardParts)}));
      }
    }
    for (const cassandra::Row& stored : storage.Read({.table = kBaseTable})) {
      const BaseRow row = ParseBaseRow(stored);
      const std::uint32_t part = shards.PartOf(cassandra::TokenOf(stored.partition));
      const bool copied = (part + kShardParts - build.first()) % kShardParts < build.copied();
      if (!copied || !IsEligible(index, row.item)) continue;
      storage.Load(InsertViewRow(index, ViewKeyOf(index, row.item), row.item).At(row.timestamp));
    }
  }
}

}  // namespace detsim::online_index
