#ifndef DETSIM_HOLDS_VALIDATE_H_
#define DETSIM_HOLDS_VALIDATE_H_

#include "absl/status/status.h"
#include "session.h"

namespace detsim::holds {

// Finds the snapshots that lack files, and the files that no manifest names.
absl::Status Validate(const Session& session, Validation& result);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_VALIDATE_H_
