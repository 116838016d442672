#ifndef DETSIM_LINEARIZABILITY_ORDER_SEARCH_H_
#define DETSIM_LINEARIZABILITY_ORDER_SEARCH_H_

#include <cstdint>
#include <vector>

#include "detsim/linearizability.h"

namespace detsim::internal {

struct Constraint : CallSpan {
  // It must take effect, with its output. Otherwise it may take effect in its span, or not at all.
  bool binding = false;
};

// Looks for an order of `calls` that the model accepts, and takes its work out of `budget`.
Linearizability::Answer SearchForOrder(const std::vector<Constraint>& calls,
                                       const NumberedModel& model, std::uint64_t& budget);

}  // namespace detsim::internal

#endif  // DETSIM_LINEARIZABILITY_ORDER_SEARCH_H_
