#ifndef DETSIM_REAL_SELECT_H_
#define DETSIM_REAL_SELECT_H_

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "system.h"
#include "threads.h"

namespace detsim::internal {

// As Env::AwaitAny, with the indexes in order. `find` gives null for what is closed.
absl::StatusOr<std::vector<std::size_t>> AwaitAnyOnThread(
    Threads& threads, std::span<const Watched> watched, Instant deadline,
    absl::FunctionRef<std::shared_ptr<SharedFd>(const Descriptor&)> find);

}  // namespace detsim::internal

#endif  // DETSIM_REAL_SELECT_H_
