// Builds that a run finds half done. Faults alone seldom leave two scans at different tokens.

#ifndef DETSIM_ONLINE_INDEX_LEFTOVERS_H_
#define DETSIM_ONLINE_INDEX_LEFTOVERS_H_

#include <cstdint>

#include "checks.h"
#include "detsim/cassandra/storage.h"
#include "detsim/online_index/workload.pb.h"

namespace detsim::online_index {

inline constexpr int kMaxUnfinishedBuilds = 2;
// The unit of Setup::UnfinishedBuild.
inline constexpr std::uint32_t kShardParts = 16;

// Stores what the nodes would have, had they stopped in the middle of `setup`'s unfinished builds.
void LoadUnfinishedBuilds(cassandra::Storage& storage, Checks& checks,
                          const workload::Setup& setup);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_LEFTOVERS_H_
