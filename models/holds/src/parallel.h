#ifndef DETSIM_HOLDS_PARALLEL_H_
#define DETSIM_HOLDS_PARALLEL_H_

#include <cstddef>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/env.h"

namespace detsim::holds {

// Does `work` for each index below `count`, in at most `limit` tasks, each named after its first
// piece of work. It goes on past errors, and returns the one with the lowest index.
absl::Status ParallelFor(Env& env, std::size_t count, std::size_t limit,
                         absl::FunctionRef<std::string(std::size_t)> name,
                         absl::FunctionRef<absl::Status(std::size_t)> work);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_PARALLEL_H_
