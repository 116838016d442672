#ifndef DETSIM_DECIDE_OVERTAKING_H_
#define DETSIM_DECIDE_OVERTAKING_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// Holds a task or a message until something else has happened, instead of for a drawn length. The
// window in which a stale action does harm is often far too short for a drawn length to end in.
class Overtaking {
 public:
  explicit Overtaking(std::uint64_t seed) : rng_(seed, "overtaking") {}

  // Sees every decision. Gives the key of a hold that is to end now, or 0.
  std::uint64_t Watch(const Decision& decision);

  // Turns a delay or a stall into one that Watch will end. Nothing counts for the `first`
  // nanoseconds.
  Outcome Hold(const Decision& decision, Kind kind, std::int64_t first);

 private:
  enum class Until {
    kOperation,   // A request that a client makes from now on has been answered.
    kSameObject,  // The same for anybody's request about this object, or another task has used it.
    kSameRole,    // The receiver does again what led to this message.
    kNovelty,     // The run does something for the first time.
  };

  struct Held {
    Action action;
    std::int64_t since;
    std::int64_t expires;
    Until until;
    std::int64_t times;  // How many such events are yet to come.
    std::uint64_t sender;
    std::uint64_t receiver;
    std::uint64_t cause = 0;  // The site of the receiver's last message to the sender.
  };

  bool Counts(const Held& held, const Decision& decision, bool is_novel) const;

  Rng rng_;
  std::vector<Held> held_;
  absl::flat_hash_map<std::uint64_t, std::uint64_t> last_site_;  // By sender and receiver.
  absl::flat_hash_map<std::uint64_t, std::int64_t> asked_at_;    // By key, while anything is held.
  absl::flat_hash_set<std::uint64_t> seen_;                      // Kinds of action.
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_OVERTAKING_H_
