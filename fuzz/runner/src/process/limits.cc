#include "detsim/internal/process/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

struct AllocationLimit {
  const char* flag;
  std::uint64_t bytes;
};

std::optional<AllocationLimit> LowestAllocationLimit() {
  rlimit addresses = {};
  rlimit data = {};
  getrlimit(RLIMIT_AS, &addresses);
  getrlimit(RLIMIT_DATA, &data);
  if (data.rlim_cur < addresses.rlim_cur) return AllocationLimit{"-d", data.rlim_cur};
  if (addresses.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return AllocationLimit{"-v", addresses.rlim_cur};
}

}  // namespace

absl::StatusOr<Limits> ParseLimits(Limits limits, const Argument& hang, const Argument& memory) {
  if (hang) {
    DETSIM_ASSIGN_OR_RETURN(limits.hang,
                            ParseTime(limits.hang_setting, *hang, std::chrono::milliseconds(10)));
  }
  if (memory) {
    DETSIM_ASSIGN_OR_RETURN(limits.memory_mib,
                            ParseNumber(limits.memory_setting, *memory, 16, UINT32_MAX));
  }
  return limits;
}

std::optional<std::uint64_t> AllocatableMib() {
  const std::optional<AllocationLimit> limit = LowestAllocationLimit();
  if (!limit) return std::nullopt;
  std::uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const std::uint64_t mapped = pages * static_cast<std::uint64_t>(getpagesize());
  return (limit->bytes - std::min(mapped, limit->bytes)) >> 20;
}

absl::Status BlameAllocationLimit() {
  const std::optional<AllocationLimit> limit = LowestAllocationLimit();
  if (!limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      Concat("an allocation failed under the limit on memory that "
             "'ulimit ",
             limit->flag, " ", limit->bytes >> 10, "' sets; raise the limit"));
}

absl::Status CheckForAllocationLimit(std::string_view message) {
  for (const char* sign : {"std::bad_alloc", "Cannot allocate memory"}) {
    if (message.find(sign) != std::string_view::npos) return BlameAllocationLimit();
  }
  return absl::OkStatus();
}

}  // namespace detsim::runner
