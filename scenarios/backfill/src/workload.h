#ifndef DETSIM_BACKFILL_WORKLOAD_H_
#define DETSIM_BACKFILL_WORKLOAD_H_

#include <vector>

#include "detsim/parameters.h"
#include "detsim/workload.h"

namespace detsim::backfill {

std::vector<Parameter> WorkloadParameters();
WorkloadSource Workloads();

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_WORKLOAD_H_
