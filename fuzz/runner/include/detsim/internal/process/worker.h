// A child process that runs seed after seed, in batches.

#ifndef DETSIM_INTERNAL_PROCESS_WORKER_H_
#define DETSIM_INTERNAL_PROCESS_WORKER_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/strategy.h"
#include "detsim/internal/process/child.h"
#include "detsim/internal/process/snapshot.h"

namespace detsim::runner {

// Seeds are numbered by their position in this sequence, from 0.
struct SeedSequence {
  std::uint64_t At(std::uint64_t position) const { return first + position * stride; }
  std::uint64_t PositionOf(std::uint64_t seed) const { return (seed - first) / stride; }

  std::uint64_t first = 0;
  std::uint64_t stride = 1;
  std::uint64_t count = 0;
};

// Workers call these functions, each in its own copy of the process.
struct Work {
  // They are as internal::Strategy's methods. `repeat` is needed only for rechecks.
  std::function<internal::Trial(std::uint64_t seed)> choose = [](std::uint64_t seed) {
    return internal::Trial{seed};
  };
  std::function<Verdict(const internal::Trial&)> search;
  std::function<Verdict(const internal::Trial&)> repeat;
  SeedSequence seeds;
  // Whether no later seed is of interest. Both the workers and their parent ask.
  std::function<bool(const proto::Failure&)> ends_search = [](const auto&) { return true; };
  Limits limits;
  // Whether a worker goes back to a Snapshot after each run. Only for runs whose system calls are
  // all simulated.
  bool restores = false;
};

struct BatchResult {
  // Covers the batch up to the end of the search or of the worker, or else all of it.
  proto::Tally tally;
  std::vector<RunResult> runs;  // The failures and a sample, in order, and without tallies.
  absl::Status error;           // Why the next seed could not be run.
};

// A worker retires once abandoned tasks have left this much behind.
std::uint64_t RetireAtMib(const Limits& limits);

// In a child, after a run: whether it is fit for another. If not, it must exit at once.
bool Recover(internal::Leftovers leftovers, std::optional<Snapshot>& snapshot);

class Worker {
 public:
  static constexpr std::size_t kMaxSometimesChecks = 65'536;

  enum class Role {
    kSearch,
    kOneBatch,
    kRecheck,  // One batch, on a scrambled heap, and with every outcome in the result.
  };

  static absl::StatusOr<std::unique_ptr<Worker>> Start(const Work& work, Role role);

  // It must be idle and not retired.
  void Assign(Batch batch);

  // Call after Child::Await. Gives the result once the batch is over. A death in a run is that
  // run's failure, not an error.
  std::optional<BatchResult> Collect();

  Child& child() { return *child_; }
  const std::optional<Batch>& batch() const { return batch_; }
  bool retired() const { return retired_ || child_->ended(); }

 private:
  // The batch so far. It is shared, so that nothing is lost if the worker dies.
  struct Counters {
    RunSums sums;
    std::uint64_t corpus_entry;                                   // Of the run in progress.
    std::array<std::uint32_t, kMaxSometimesChecks> reached;       // Indexed as `sometimes_` is.
    std::array<std::uint64_t, kMaxSometimesChecks> check_hashes;  // Likewise.
    std::size_t checks;
  };
  class Loop;

  explicit Worker(SeedSequence seeds) : seeds_(seeds) {}

  void AddDeath();
  BatchResult TakeResult();

  SeedSequence seeds_;
  Shared<Counters> counters_;
  std::unique_ptr<Child> child_;
  std::optional<Batch> batch_;
  bool retired_ = false;
  std::vector<std::string> sometimes_;
  BatchResult result_;
};

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_WORKER_H_
