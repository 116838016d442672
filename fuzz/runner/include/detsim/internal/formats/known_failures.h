// The file that `--known` names: a line for each failure that is not to fail a sweep.

#ifndef DETSIM_INTERNAL_FORMATS_KNOWN_FAILURES_H_
#define DETSIM_INTERNAL_FORMATS_KNOWN_FAILURES_H_

#include <set>
#include <string>

#include "absl/status/status.h"
#include "detsim/internal/result.pb.h"

namespace detsim::runner {

// Adds the file's lines to `settings`, without comments and with their spacing made plain.
absl::Status ReadKnownFailures(const std::string& path, proto::SweepSettings& settings);

bool IsKnown(const proto::Failure& failure, const std::set<std::string>& lines);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_KNOWN_FAILURES_H_
