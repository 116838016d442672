#include "core/races.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

constexpr Label kSeesAccesses = "check_races sees threads in code that is compiled for preemption";
constexpr std::uintptr_t kLargestAtomic = 16;

// Compilers add flags of their own above the order.
int BareOrder(int order) { return order & 0xff; }

bool Acquires(int order) {
  return BareOrder(order) != __ATOMIC_RELAXED && BareOrder(order) != __ATOMIC_RELEASE;
}

bool Releases(int order) { return BareOrder(order) >= __ATOMIC_RELEASE; }

const char* NameOfAccess(const MemoryAccess& access) {
  if (access.is_atomic) return access.writes ? "an atomic write" : "an atomic read";
  return access.writes ? "a write" : "a read";
}

const void* AddressNumbered(std::uintptr_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

std::string DescribeRacedMemory(const Thread& thread, std::uintptr_t number) {
  const void* const address = AddressNumbered(number);
  if (const Module* const module = ModuleAt(address)) {
    return Concat("the global ", module->name, "+0x", absl::Hex(number - module->base));
  }
  for (const auto& [pointer, other] : thread.layer.threads) {
    if (&other->process == &thread.process && !other->finished && Contains(other->stack, address)) {
      return Concat("the stack of ", other->FullName());
    }
  }
  return "allocated memory";
}

}  // namespace

void TellRaceDetector(absl::FunctionRef<void(RaceDetector&, Thread&)> work) {
  Thread* const thread = current_thread;
  if (thread == nullptr || thread->process.races == nullptr) return;
  RunAsHarness([&] { work(*thread->process.races, *thread); });
}

void RaceDetector::Tick(ThreadClocks& clocks) {
  clocks.now.Set(clocks.slot, clocks.now[clocks.slot] + 1);
}

void RaceDetector::Start(Thread* parent, Thread& thread) {
  ThreadClocks& clocks = thread.clocks;
  if (parent != nullptr) {
    clocks.now = parent->clocks.now;
    Tick(parent->clocks);
  } else {
    for (std::size_t i = 0; i < slots_.size(); ++i) clocks.now.Set(i, slots_[i].last_access);
    thread.node.env.Sometimes(kSeesAccesses, false);
  }
  // To go on from a thread whose accesses all happened before loses nothing, and keeps clocks
  // short.
  clocks.slot = 0;
  for (const Slot& slot : slots_) {
    if (slot.ended_at != 0 && slot.last_access <= clocks.now[clocks.slot]) break;
    ++clocks.slot;
  }
  if (clocks.slot == slots_.size()) slots_.emplace_back();
  clocks.now.Set(clocks.slot, std::exchange(slots_[clocks.slot].ended_at, 0) + 1);
  clocks.number = static_cast<std::uint32_t>(names_.size());
  names_.push_back(thread.FullName());
  idle_ = idle_ && thread.process.live_threads == 1;
}

void RaceDetector::Finish(Thread& thread) {
  Release(thread, kEndedThreads);
  slots_[thread.clocks.slot].ended_at = thread.clocks.now[thread.clocks.slot];
  for (const std::span<const char> own :
       {std::span<const char>(thread.stack), ThreadStorage::VariablesOf(thread.pointer)}) {
    Forget(own.data(), own.size());
  }
}

void RaceDetector::Join(Thread& joiner, const Thread& finished) {
  joiner.clocks.now.Join(finished.clocks.now);
}

void RaceDetector::Acquire(Thread& thread, SyncKey key, bool is_shared) {
  const auto lock = locks_.find(key);
  if (lock == locks_.end()) return;
  thread.clocks.now.Join(lock->second.exclusive);
  if (!is_shared) thread.clocks.now.Join(lock->second.shared);
}

void RaceDetector::Release(Thread& thread, SyncKey key, bool is_shared) {
  if (idle_) return;
  LockClocks& lock = locks_[key];
  (is_shared ? lock.shared : lock.exclusive).Join(thread.clocks.now);
  Tick(thread.clocks);
}

void RaceDetector::ArriveAtBarrier(Thread& thread, SyncKey key) {
  at_barriers_[key].push_back(&thread.clocks);
}

// The first to leave orders all who wait, since it may be back before the others have run.
void RaceDetector::LeaveBarrier(Thread& thread, SyncKey key) {
  const auto round = at_barriers_.find(key);
  if (round == at_barriers_.end() || std::ranges::count(round->second, &thread.clocks) == 0) return;
  VectorClock all;
  for (const ThreadClocks* const member : round->second) all.Join(member->now);
  for (ThreadClocks* const member : round->second) {
    member->now = all;
    Tick(*member);
  }
  at_barriers_.erase(round);
}

MemoryAccess RaceDetector::NewAccess(Thread& thread, bool writes, bool is_atomic) {
  if (!std::exchange(has_seen_access_, true)) thread.node.env.Sometimes(kSeesAccesses);
  const ThreadClocks& clocks = thread.clocks;
  const std::uint32_t time = slots_[clocks.slot].last_access = clocks.now[clocks.slot];
  return {thread.Caller(), thread.StackIfRecording(), clocks.number, clocks.slot, time, writes,
          is_atomic};
}

void RaceDetector::Check(Thread& thread, const void* address, std::size_t size,
                         const MemoryAccess& access) {
  if (thread.clocks.ignoring > 0) return;
  const auto conflict = shadow_.Add(NumberOf(address), size, access, thread.clocks.now);
  if (conflict && !IsTolerated(conflict->address)) {
    FailOnRace(thread, NameOfAccess(access), *conflict);
  }
}

void RaceDetector::IdleIfAlone(const Thread& thread) {
  if (idle_ || thread.process.live_threads > 1) return;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].last_access > thread.clocks.now[i]) return;
  }
  idle_ = true;
  shadow_.Clear();
  locks_.clear();
  atomics_.clear();
}

void RaceDetector::OnAccess(Thread& thread, const void* address, std::size_t size, bool writes) {
  IdleIfAlone(thread);
  if (!idle_) Check(thread, address, size, NewAccess(thread, writes, /*is_atomic=*/false));
}

void RaceDetector::OnAtomic(Thread& thread, const void* address, std::size_t size,
                            preempt::AtomicOperation operation, int order) {
  using enum preempt::AtomicOperation;
  IdleIfAlone(thread);
  if (idle_) return;
  ThreadClocks& clocks = thread.clocks;
  const std::uintptr_t begin = NumberOf(address);
  if (operation != kStore) {
    // The guard of a static variable is released by an annotation.
    if (size == 1 && Acquires(order)) Acquire(thread, begin);
    // Sizes may differ: std::shared_ptr loads its two counts at once.
    for (auto other = atomics_.lower_bound(begin - begin % kLargestAtomic);
         other != atomics_.end() && other->first < begin + size; ++other) {
      if (other->first + other->second.size <= begin) continue;
      (Acquires(order) ? clocks.now : clocks.for_acquire_fence).Join(other->second.published);
    }
  }
  MemoryAccess access = NewAccess(thread, operation != kLoad, /*is_atomic=*/true);
  // Whoever sees this write and acquires may free the variable, as with a count of references.
  if (access.writes && !Releases(order) && !clocks.at_release_fence.empty()) {
    access.time = clocks.at_release_fence[clocks.slot];
  }
  Check(thread, address, size, access);
  if (operation == kLoad) return;

  AtomicClock& atomic = atomics_[begin];
  atomic.size = size;
  // An update continues a release sequence. So, up to C++17, does a store by the thread at its
  // head.
  if (operation == kStore && (Releases(order) || atomic.head != clocks.number)) {
    atomic.published.Clear();
  }
  if (operation == kStore || Releases(order)) atomic.head = clocks.number;
  atomic.published.Join(Releases(order) ? clocks.now : clocks.at_release_fence);
  if (Releases(order)) Tick(clocks);
}

void RaceDetector::OnFence(Thread& thread, int order) {
  ThreadClocks& clocks = thread.clocks;
  if (Acquires(order)) clocks.now.Join(clocks.for_acquire_fence);
  if (!Releases(order)) return;
  clocks.at_release_fence = clocks.now;
  Tick(clocks);
}

void RaceDetector::OnFree(Thread& thread, const void* address, std::size_t size) {
  const auto conflict = shadow_.Forget(NumberOf(address), size, thread.clocks.now);
  // Another library may count references by atomics that are not instrumented.
  if (conflict && thread.clocks.ignoring == 0 && !IsTolerated(conflict->address) &&
      ModuleAt(thread.return_address()) == ModuleAt(conflict->earlier.caller)) {
    FailOnRace(thread, "a free", *conflict);
  }
  ForgetClocks(NumberOf(address), size);
}

void RaceDetector::Forget(const void* address, std::size_t size) {
  shadow_.Forget(NumberOf(address), size, {});
  ForgetClocks(NumberOf(address), size);
}

void RaceDetector::ForgetClocks(std::uintptr_t address, std::size_t size) {
  const auto erase_from = [&](auto& map) {
    map.erase(map.lower_bound(address), map.lower_bound(address + size));
  };
  erase_from(locks_);
  erase_from(atomics_);
  erase_from(tolerated_);
}

void RaceDetector::Tolerate(const void* address, std::size_t size) {
  tolerated_[NumberOf(address)] = size;
}

bool RaceDetector::IsTolerated(std::uintptr_t address) const {
  // The C++ library's inline code fills caches of its own, as in std::ctype, without a lock.
  const Module* const module = ModuleAt(AddressNumbered(address));
  if (module != nullptr && module->is_runtime) return true;
  return std::ranges::any_of(
      tolerated_, [&](const auto& range) { return address - range.first < range.second; });
}

void RaceDetector::FailOnRace(Thread& thread, const char* action,
                              const ShadowMemory::Conflict& conflict) const {
  const MemoryAccess& earlier = conflict.earlier;
  const std::string here = PlaceOfCall(thread.Caller());
  const std::string there = PlaceOfCall(earlier.caller);
  // A bug has one place, whichever access came first.
  const std::set<std::string> places = {here, there};
  thread.Fail(
      "data-race",
      Concat("nothing orders two accesses to ", DescribeRacedMemory(thread, conflict.address),
             ":\n  ", action, " by ", thread.FullName(), " at ", here,
             DescribeStack(thread.StackIfRecording()), "\n  after ", NameOfAccess(earlier), " by ",
             names_[earlier.thread], " at ", there, DescribeStack(earlier.stack)),
      absl::StrJoin(places, " and "));
}

}  // namespace detsim::internal::posix
