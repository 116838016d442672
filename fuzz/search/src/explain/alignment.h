// Lines up the actions of a failing run with those of its twin.

#ifndef DETSIM_EXPLAIN_ALIGNMENT_H_
#define DETSIM_EXPLAIN_ALIGNMENT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "explain/actions.h"

namespace detsim::explain {

// Tells an action from all others but its repeats.
std::uint64_t GistOf(const Action& action);

// Whether they differ only in time, as far as the first one's run got.
bool Alike(const Action& here, const Action& twin);

// Two operations on one object, by their indexes in the failing run.
struct Swap {
  std::size_t first;
  std::size_t second;  // The twin has it first. kNoAction if only the twin has it at all.
  std::size_t second_in_twin;
};

class Alignment {
 public:
  Alignment(const Timeline& here, const Timeline& twin);

  // An action's counterpart in the other run, or kNoAction. It may carry other values.
  std::size_t InTwin(std::size_t here) const { return in_twin_[here]; }
  std::size_t Here(std::size_t in_twin) const { return here_[in_twin]; }

  // The latest action of the failing run whose counterpart is, or led to, this one of the twin's.
  // kNoAction if there is none.
  std::size_t Anchor(std::size_t in_twin) const { return anchors_[in_twin]; }

  // How often each run does the same.
  std::size_t CountHere(const Action& action) const;
  std::size_t CountInTwin(const Action& action) const;
  // Whether both runs do it again and again, as with a poll or a heartbeat.
  bool IsRoutine(const Action& action) const;

  // At least one of each two writes. An operation is paired only with those near it.
  std::vector<Swap> Swaps() const;

 private:
  // Pairs those that are still single, have the same `bucket` and `fit`, in order.
  template <class Bucket, class Fits>
  void Pair(Bucket bucket, Fits fits);
  void AddSwapsWithMissing(std::vector<Swap>& swaps) const;
  void AddSwapsWithScans(std::vector<Swap>& swaps) const;

  const std::vector<Action>& ours_;
  const std::vector<Action>& theirs_;
  std::vector<std::size_t> in_twin_;
  std::vector<std::size_t> here_;
  std::vector<std::size_t> anchors_;
  absl::flat_hash_map<std::uint64_t, std::size_t> counts_here_;
  absl::flat_hash_map<std::uint64_t, std::size_t> counts_in_twin_;
};

}  // namespace detsim::explain

#endif  // DETSIM_EXPLAIN_ALIGNMENT_H_
