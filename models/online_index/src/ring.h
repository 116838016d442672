// How the tokens are split among the shards of all nodes.

#ifndef DETSIM_ONLINE_INDEX_RING_H_
#define DETSIM_ONLINE_INDEX_RING_H_

#include <algorithm>
#include <cstdint>
#include <limits>

#include "detsim/cassandra/row.h"
#include "detsim/online_index/server.h"

namespace detsim::online_index {

// The tokens with after < token <= until. As in Cassandra, the least token belongs to no row.
struct TokenRange {
  cassandra::Token after;
  cassandra::Token until;
};

// Shards are numbered across the cluster, node by node.
class Ring {
 public:
  explicit Ring(const Config& config)
      : shards_(config.nodes.size() * config.shards),
        width_(std::numeric_limits<std::uint64_t>::max() / shards_) {}

  TokenRange RangeOf(std::uint64_t shard) const {
    const bool last = shard + 1 == shards_;
    return {StartOf(shard),
            last ? std::numeric_limits<cassandra::Token>::max() : StartOf(shard + 1)};
  }

  std::uint64_t ShardOf(cassandra::Token token) const {
    return std::min((static_cast<std::uint64_t>(token) - kMinToken - 1) / width_, shards_ - 1);
  }

 private:
  static constexpr std::uint64_t kMinToken = std::uint64_t{1} << 63;

  cassandra::Token StartOf(std::uint64_t shard) const {
    return static_cast<cassandra::Token>(kMinToken + shard * width_);
  }

  std::uint64_t shards_;
  std::uint64_t width_;
};

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_RING_H_
