#ifndef DETSIM_REPORTS_PERFETTO_H_
#define DETSIM_REPORTS_PERFETTO_H_

#include <string>

#include "detsim/reports/excerpt.h"

namespace detsim::reports {

inline constexpr ExcerptSize kLargestPerfettoTrace = {.events = 1'000'000, .bytes = 256 << 20};

// Chrome's trace-event JSON: a process for each node, a thread for each name of a task, a slice for
// each event, an arrow for each delivery, and a span for each outage and partition.
std::string PerfettoJson(const Excerpt& excerpt);

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_PERFETTO_H_
