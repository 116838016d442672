#ifndef DETSIM_SHRINK_SESSION_H_
#define DETSIM_SHRINK_SESSION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "detsim/internal/shrink/shrinker.h"

namespace detsim::internal {

// The best plan so far, and the one way to replace it.
class ShrinkSession {
 public:
  ShrinkSession(const Subject& subject, Plan plan, Failure failure, const ShrinkOptions& options);

  const Plan& best() const { return result_.plan; }
  // Goes up with each new best plan.
  std::uint64_t version() const { return version_; }
  // Out of runs, or interrupted.
  bool over() const { return over_; }

  // Runs `candidate`, and adopts the run if it fails in the same way and is simpler than the best.
  bool Try(const Plan& candidate);

  // Tries candidates 0, 1 and so on until one is adopted, and gives its number. Later ones may be
  // run ahead, which changes no result.
  //
  // Each is also tried under so many fresh `schedules`, since an edit may lose the race only by
  // moving things in time (Scott et al., "Minimizing Faulty Executions of Distributed Systems",
  // NSDI 2016).
  std::optional<std::size_t> TryInOrder(std::size_t count,
                                        absl::FunctionRef<Plan(std::size_t)> candidate,
                                        int schedules = 0);
  bool TryInOrder(const std::vector<Plan>& candidates);

  Shrunk Finish() &&;

 private:
  // The plan that replays the run, if it failed in the same way.
  std::optional<Shrunk> Run(const Plan& candidate, std::uint64_t nearby);
  bool TryNearby(const Plan& candidate, int schedules);
  void RunAhead(const Plan& candidate, int schedules) const;
  bool AdoptIfSimpler(Shrunk found);

  const Subject& subject_;
  const ShrinkOptions& options_;
  Shrunk result_;
  std::uint64_t version_ = 0;
  bool over_ = false;
  absl::flat_hash_set<std::uint64_t> tried_;
};

}  // namespace detsim::internal

#endif  // DETSIM_SHRINK_SESSION_H_
