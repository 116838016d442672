// The one interface through which all nondeterminism enters a run. Searching, replaying and
// shrinking are implementations of it.

#ifndef DETSIM_INTERNAL_DECIDER_H_
#define DETSIM_INTERNAL_DECIDER_H_

#include <array>
#include <bit>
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

// The objects of two steps that work on nothing, but say how long their task should wait its turn.
inline constexpr ObjectId kYielding = 1;
inline constexpr ObjectId kExiting = 2;  // A process is about to end, with threads still alive.

// What a run has shown of itself so far.
struct RunTraits {
  void NoteTimeout(std::int64_t length) {
    const auto magnitude =
        static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(length)));
    timeouts[magnitude] = length;
    timeout_magnitudes |= std::uint64_t{1} << magnitude;
  }

  KindSet offered = 0;       // What any rule allows at all times.
  KindSet aimed = 0;         // What any rule allows after a milestone.
  std::int64_t latency = 0;  // The longest of a message.
  // The latest timeout or sleep of each magnitude in nanoseconds, and a bit for each that is set.
  std::uint64_t timeout_magnitudes = 0;
  std::array<std::int64_t, 64> timeouts{};
};

// For how long a fault may still be said to follow a milestone.
constexpr std::int64_t AftermathOf(const RunTraits& run) {
  constexpr std::int64_t kShortest = 10'000'000;
  return run.latency > kShortest / 10 ? 10 * run.latency : kShortest;
}

struct Decision {
  const Action& action;
  KindSet allowed;                     // Never empty. kPlain is always allowed besides.
  const PerKind<std::int64_t>& limit;  // The largest amount for each allowed kind.
  std::int64_t now;                    // Simulated nanoseconds since the start.
  const PerKind<std::int64_t>& least;  // The smallest size of an amount.
  KindSet aimed;                       // Those of `allowed` that a milestone has allowed.
  std::uint64_t node;                  // The hash of its name.
  std::uint64_t peer;                  // The same of a message's receiver, or 0.
  bool of_client;                      // Whether the node is a client.
  bool to_client;                      // Whether the receiver is.
  bool is_reply;                       // If so, `action.task` is the key of its request.
  const RunTraits& run;
};

struct Outcome {
  Kind kind = Kind::kPlain;
  std::int64_t amount = 0;
  std::int64_t detail = 0;
  // Lets a later outcome end this delay or stall early. The run is then the same as if `amount` had
  // been that length from the start, and it is recorded so.
  bool open_ended = false;
  std::uint64_t ends = 0;  // The key of an open-ended hold to end now, or 0. Goes with any kind.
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

  // An open-ended hold has been ended, with this length.
  virtual void OnShortened(std::uint64_t /*key*/, std::int64_t /*amount*/) {}
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDER_H_
