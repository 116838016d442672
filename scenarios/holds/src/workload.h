#ifndef DETSIM_HOLDS_WORKLOAD_H_
#define DETSIM_HOLDS_WORKLOAD_H_

#include <vector>

#include "detsim/parameters.h"
#include "detsim/workload.h"

namespace detsim::holds {

std::vector<Parameter> WorkloadParameters();
WorkloadSource Workloads();

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_WORKLOAD_H_
