#include "calls/resource_limits.h"

#include <cerrno>
#include <map>

#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

struct ResourceLimits {
  std::map<int, rlimit> by_resource;
};

IoResult ChangeLimit(Thread& thread, int process, unsigned resource, const rlimit* wanted,
                     rlimit* old) {
  constexpr rlim_t kLargestDescriptorLimit = 1 << 20;  // Linux's default for fs.nr_open.
  if (process != 0 && process != thread.process.id) return -ESRCH;
  if (resource >= RLIM_NLIMITS) return -EINVAL;
  rlimit& limit = LimitOf(thread.process, static_cast<int>(resource));
  const rlimit before = limit;
  if (wanted != nullptr) {
    if (wanted->rlim_cur > wanted->rlim_max) return -EINVAL;
    if (resource == RLIMIT_NOFILE && wanted->rlim_max > kLargestDescriptorLimit) return -EPERM;
    limit = *wanted;
  }
  if (old != nullptr) *old = before;
  return 0;
}

}  // namespace

rlimit& LimitOf(Process& process, int resource) {
  rlimit first = {RLIM_INFINITY, RLIM_INFINITY};
  if (resource == RLIMIT_NOFILE) first = {kMaxDescriptors, kMaxDescriptors};
  if (resource == RLIMIT_STACK) first.rlim_cur = process.layer.engine.scheduler.stack_bytes();
  return process.StateOf<ResourceLimits>().by_resource.try_emplace(resource, first).first->second;
}

void AddLimitCalls(CallTable& table) {
  table.Add(SYS_prlimit64, ChangeLimit);
  table.Add(SYS_getrlimit, [](Thread& thread, unsigned resource, rlimit* limit) {
    return ChangeLimit(thread, 0, resource, nullptr, limit);
  });
  table.Add(SYS_setrlimit, [](Thread& thread, unsigned resource, const rlimit* limit) {
    return ChangeLimit(thread, 0, resource, limit, nullptr);
  });
}

}  // namespace detsim::internal::posix
