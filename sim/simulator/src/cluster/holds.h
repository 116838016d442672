#ifndef DETSIM_CLUSTER_HOLDS_H_
#define DETSIM_CLUSTER_HOLDS_H_

#include <cstdint>
#include <optional>

#include "detsim/internal/faults/injector.h"

namespace detsim::internal {

// As Injector::shorten. What was held goes on just after the present instant, so that everything
// up to then is as it would have been with the shorter length.
std::optional<std::int64_t> ShortenHold(Scheduler& scheduler, const Injector::OpenHold& hold);

}  // namespace detsim::internal

#endif  // DETSIM_CLUSTER_HOLDS_H_
