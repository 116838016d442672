// Affinities, policies and priorities. Each thread keeps its own, and none has an effect.

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <functional>
#include <span>

#include "calls/descriptors.h"
#include "calls/machine.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr std::uint64_t kAllProcessors = (1 << kProcessors) - 1;
constexpr int kHighestPriority = 99;

// `id` is a thread's, or 0 for the caller.
IoResult WithScheduling(Thread& thread, int id, absl::FunctionRef<IoResult(Scheduling&)> work) {
  const auto& threads = thread.process.signals.threads();
  const auto found = threads.find(id != 0 ? id : thread.id);
  if (found != threads.end()) return work(found->second->scheduling);
  // A search may have let a new thread run to its end before its creator sets it up.
  Scheduling of_ended;
  return id >= thread.process.id && id <= thread.layer.last_id ? work(of_ended) : -ESRCH;
}

IoResult GetAffinity(Thread& thread, int id, std::size_t size, std::uint64_t* mask) {
  return WithScheduling(thread, id, [&](const Scheduling& it) {
    const IoResult result = DescribeAffinity(size, mask);
    if (result > 0) *mask &= it.processors;
    return result;
  });
}

// A program may count on processors that the real machine has, so those are no error.
IoResult SetAffinity(Thread& thread, int id, std::size_t size, const unsigned char* mask) {
  return WithScheduling(thread, id, [&](Scheduling& it) -> IoResult {
    if (std::ranges::none_of(std::span(mask, size), std::identity())) return -EINVAL;
    if ((*mask & kAllProcessors) != 0) it.processors = *mask;
    return 0;
  });
}

IoResult ChangePolicy(Scheduling& scheduling, int policy, const sched_param* parameters) {
  const int bare = policy & ~SCHED_RESET_ON_FORK;
  const bool is_real_time = bare == SCHED_FIFO || bare == SCHED_RR;
  if (!is_real_time && bare != SCHED_OTHER && bare != SCHED_BATCH && bare != SCHED_IDLE)
    return -EINVAL;
  if (parameters == nullptr) return -EINVAL;
  const int priority = parameters->sched_priority;
  if (is_real_time ? priority < 1 || priority > kHighestPriority : priority != 0) return -EINVAL;
  scheduling.policy = policy;
  scheduling.priority = priority;
  return 0;
}

IoResult GetAttributes(Thread& thread, int id, void* attributes, std::uint32_t size) {
  constexpr std::uint32_t kFirstSize = 48;
  struct {
    std::uint32_t size;
    std::int32_t policy;
    std::uint64_t flags;
    std::int32_t niceness;
    std::int32_t priority;
    std::array<std::uint64_t, 4> rest;
  } known = {};
  if (attributes == nullptr || size < kFirstSize || size > kPageBytes) return -EINVAL;
  return WithScheduling(thread, id, [&](const Scheduling& it) {
    known = {std::min<std::uint32_t>(size, sizeof known), it.policy, 0, it.niceness, it.priority};
    std::memcpy(attributes, &known, known.size);
    return 0;
  });
}

IoResult WithNiceness(Thread& thread, int which, int id, absl::FunctionRef<IoResult(int&)> work) {
  if (which != PRIO_PROCESS && which != PRIO_PGRP && which != PRIO_USER) return -EINVAL;
  return WithScheduling(thread, which == PRIO_PROCESS ? id : 0,
                        [&](Scheduling& it) { return work(it.niceness); });
}

int FindProcessor(const Thread& thread, unsigned* processor, unsigned* memory_node) {
  if (processor != nullptr) *processor = std::countr_zero(thread.scheduling.processors);
  if (memory_node != nullptr) *memory_node = 0;
  return 0;
}

}  // namespace

void AddSchedulingCalls(CallTable& table) {
  table.Add(SYS_sched_getaffinity, GetAffinity);
  table.Add(SYS_sched_setaffinity, SetAffinity);
  table.Add(SYS_getcpu, [](Thread& thread, unsigned* processor, unsigned* memory_node) -> IoResult {
    return FindProcessor(thread, processor, memory_node);
  });
  table.Add(SYS_sched_getscheduler, [](Thread& thread, int id) {
    return WithScheduling(thread, id, [](const Scheduling& it) { return it.policy; });
  });
  table.Add(SYS_sched_setscheduler, [](Thread& thread, int id, int policy, sched_param* given) {
    return WithScheduling(thread, id,
                          [&](Scheduling& it) { return ChangePolicy(it, policy, given); });
  });
  table.Add(SYS_sched_getparam, [](Thread& thread, int id, sched_param* wanted) {
    return WithScheduling(thread, id,
                          [&](const Scheduling& it) { return *wanted = {it.priority}, 0; });
  });
  table.Add(SYS_sched_setparam, [](Thread& thread, int id, sched_param* given) {
    return WithScheduling(thread, id,
                          [&](Scheduling& it) { return ChangePolicy(it, it.policy, given); });
  });
  table.Add(SYS_sched_getattr, GetAttributes);
  table.Add(SYS_getpriority, [](Thread& thread, int which, int id) {
    return WithNiceness(thread, which, id, [](int niceness) { return PRIO_MAX - niceness; });
  });
  table.Add(SYS_setpriority, [](Thread& thread, int which, int id, int wanted) {
    return WithNiceness(thread, which, id, [&](int& niceness) {
      return niceness = std::clamp(wanted, PRIO_MIN, PRIO_MAX - 1), 0;
    });
  });
  table.Add(SYS_sched_rr_get_interval, [](Thread&, int, timespec* slice) -> IoResult {
    return *slice = ToTimespec(std::chrono::milliseconds(4)), 0;
  });
  table.AddConstant({SYS_sched_setattr, SYS_ioprio_set, SYS_ioprio_get}, 0);
  table.AddReal({SYS_sched_get_priority_min, SYS_sched_get_priority_max});
}

// The C library answers these without a system call.
extern "C" {

int sched_getcpu() noexcept {
  return DETSIM_INTERPOSE(sched_getcpu, (), std::countr_zero(thread.scheduling.processors));
}

int getcpu(unsigned* processor, unsigned* memory_node) noexcept {
  if (current_thread == nullptr) return DETSIM_REAL(getcpu)(processor, memory_node);
  return FindProcessor(*current_thread, processor, memory_node);
}

}  // extern "C"

}  // namespace detsim::internal::posix
