#ifndef DETSIM_REPAIR_WORKLOAD_H_
#define DETSIM_REPAIR_WORKLOAD_H_

#include <cstdint>
#include <string>
#include <vector>

#include "detsim/parameters.h"
#include "detsim/repair/segment.h"
#include "detsim/repair/workload.pb.h"
#include "detsim/text.h"
#include "detsim/workload.h"

namespace detsim::repair {

// What the cluster calls the workload's run or node with this index.
inline RunId RunIdOf(std::uint32_t index) { return index + 1; }
inline std::string NodeNameOf(std::uint32_t index) { return Concat("cassandra-", index + 1); }

std::vector<Parameter> WorkloadParameters();
WorkloadSource TimestampWorkloads();
WorkloadSource UpgradeWorkloads();

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_WORKLOAD_H_
