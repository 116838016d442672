#ifndef DETSIM_REPORTS_JUNIT_H_
#define DETSIM_REPORTS_JUNIT_H_

#include <string>

#include "detsim/internal/result.pb.h"

namespace detsim::reports {

// JUnit XML: a suite for each sweep, with a case for each finding, or else one that passed. Known
// findings are skipped cases, and whatever leaves the sweep without a verdict is an error.
std::string ResultsJunit(const proto::Results& results, const std::string& program);

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_JUNIT_H_
