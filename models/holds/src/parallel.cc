#include "parallel.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "detsim/status_macros.h"

namespace detsim::holds {

absl::Status ParallelFor(Env& env, std::size_t count, std::size_t limit,
                         absl::FunctionRef<std::string(std::size_t)> name,
                         absl::FunctionRef<absl::Status(std::size_t)> work) {
  const std::size_t workers = std::min(count, limit);
  std::vector<absl::Status> results(count);
  std::atomic<std::size_t> next = workers;
  const auto work_from = [&](std::size_t first) {
    for (std::size_t i = first; i < count; i = next++) results[i] = work(i);
  };
  TaskGroup tasks(env);
  for (std::size_t i = 0; i < workers; ++i) tasks.Spawn(name(i), [&work_from, i] { work_from(i); });
  DETSIM_RETURN_IF_ERROR(tasks.Join());
  for (const absl::Status& result : results) DETSIM_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

}  // namespace detsim::holds
