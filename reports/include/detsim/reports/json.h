#ifndef DETSIM_REPORTS_JSON_H_
#define DETSIM_REPORTS_JSON_H_

#include <string>

#include "detsim/internal/result.pb.h"

namespace detsim::reports {

// The object that --json prints. docs/reference/command-line.md lists its fields, which never
// change.
std::string ResultsJson(const proto::Results& results);

// That, with the explanation of its first finding.
std::string ExplanationJson(const proto::Results& results);

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_JSON_H_
