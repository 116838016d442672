#ifndef DETSIM_ONLINE_INDEX_WORKLOAD_H_
#define DETSIM_ONLINE_INDEX_WORKLOAD_H_

#include <vector>

#include "detsim/online_index/api.pb.h"
#include "detsim/online_index/workload.pb.h"
#include "detsim/parameters.h"
#include "detsim/workload.h"

namespace detsim::online_index {

std::vector<Parameter> WorkloadParameters();
WorkloadSource Workloads();

// The items that the table starts with.
std::vector<Item> FirstItems(const workload::Setup& setup);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_WORKLOAD_H_
