#ifndef DETSIM_INTERNAL_DECIDE_REPLAYER_H_
#define DETSIM_INTERNAL_DECIDE_REPLAYER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "detsim/internal/decider.h"
#include "detsim/internal/trace.pb.h"

namespace detsim::internal {

// A deviation without its description. For a reordering, the amount is the other task's path.
struct KeyedOutcome {
  std::uint64_t key = 0;
  Outcome outcome;
};

// Fails with INVALID_ARGUMENT if the deviation is malformed or out of range.
absl::StatusOr<KeyedOutcome> KeyedOutcomeOf(const proto::Deviation& deviation);
// They must be valid.
std::vector<KeyedOutcome> KeyedOutcomesOf(const std::vector<proto::Deviation>& deviations);

// Makes the listed decisions as they come up, each at most once. All others are plain.
class Replayer final : public Decider {
 public:
  explicit Replayer(const std::vector<KeyedOutcome>& deviations);

  Outcome Decide(const Decision& decision) override;
  std::size_t Pick(std::span<const Action* const> ready) override;

  // Indexes into the list.
  std::vector<std::size_t> Unused() const;

 private:
  struct Entry {
    std::size_t index;
    Outcome outcome;
  };

  // Uses up the first entry for `key` that `fits`. Plain if there is none.
  template <class Fits>
  Outcome Take(std::uint64_t key, Fits fits);

  absl::flat_hash_map<std::uint64_t, std::vector<Entry>> unused_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_REPLAYER_H_
