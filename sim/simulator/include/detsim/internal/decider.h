// The one interface through which all nondeterminism enters a run. Searching, replaying and
// shrinking are implementations of it.

#ifndef DETSIM_INTERNAL_DECIDER_H_
#define DETSIM_INTERNAL_DECIDER_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "detsim/internal/kinds.h"
#include "detsim/label.h"

namespace detsim::internal {

// What a task is about to do. Every field is a hash of names, the same in any build and process.
struct Action {
  std::uint64_t key = 0;   // Unique in a run: the task's path, the site, and which visit this is.
  std::uint64_t task = 0;  // The task's path.
  std::uint64_t role = 0;  // Shared by tasks whose names differ only in digits.
  std::uint64_t site = 0;  // The kind of call and its label.
  ObjectId object = 0;     // What the action works on, or 0.
  bool writes = true;
};

// The high bits of a memory word's id, by which a strategy tells a load or a store from an
// operation on a lock, a row or a file. Another object that has them by chance only sways the
// search.
inline constexpr std::uint64_t kMemoryTag = 0x6d656d;
inline constexpr int kMemoryTagShift = 40;

constexpr ObjectId MemoryObject(std::uint64_t hash) {
  return kMemoryTag << kMemoryTagShift | Scramble(hash) >> (64 - kMemoryTagShift);
}

constexpr bool IsMemory(ObjectId object) { return object >> kMemoryTagShift == kMemoryTag; }

struct Decision {
  const Action& action;
  KindSet allowed;                     // Never empty. kPlain is always allowed besides.
  const PerKind<std::int64_t>& limit;  // The largest amount for each allowed kind.
  std::int64_t now;                    // Simulated nanoseconds since the start.
};

struct Outcome {
  Kind kind = Kind::kPlain;
  std::int64_t amount = 0;
  std::int64_t detail = 0;
};

class Decider {
 public:
  // How many ready tasks Pick is shown at most.
  static constexpr std::size_t kPickWindow = 256;

  virtual ~Decider() = default;

  // The outcome must be plain or of an allowed kind.
  virtual Outcome Decide(const Decision& decision) = 0;

  // The index of the task to run next, among two or more. 0 is plain.
  virtual std::size_t Pick(std::span<const Action* const> ready) = 0;

  // The run has reached a sometimes-check or a state that the scenario noted.
  virtual void Reach(std::uint64_t /*feature*/) {}
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDER_H_
