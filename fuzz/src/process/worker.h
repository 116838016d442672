// A child process that runs seed after seed, in batches.

#ifndef DETSIM_PROCESS_WORKER_H_
#define DETSIM_PROCESS_WORKER_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "process/child.h"

namespace detsim::runner {

// Seeds are numbered by their position in this sequence, from 0.
struct SeedSequence {
  std::uint64_t At(std::uint64_t position) const { return first + position * stride; }
  std::uint64_t PositionOf(std::uint64_t seed) const { return (seed - first) / stride; }

  std::uint64_t first = 0;
  std::uint64_t stride = 1;
  std::uint64_t count = 0;
};

// What a worker is to run.
struct Trial {
  std::uint64_t seed = 0;
  std::uint64_t corpus_entry = 0;
  bool is_recheck = false;
};

// Workers call `run` and `choose_entry`, each in its own copy of the process.
struct Work {
  std::function<Verdict(const Trial&)> run;
  std::function<std::uint64_t(std::uint64_t seed)> choose_entry;  // Optional.
  SeedSequence seeds;
  // Whether no later seed is of interest. Both the workers and their parent ask.
  std::function<bool(const proto::Failure&)> ends_search = [](const auto&) { return true; };
  Limits limits;
};

struct Batch {
  std::uint64_t begin = 0;  // A position.
  std::uint64_t count = 0;
  std::uint64_t corpus_entry = 0;  // For a recheck.
};

struct BatchResult {
  // Covers the batch up to the end of the search or of the worker, or else all of it.
  proto::Tally tally;
  std::vector<proto::RunOutcome> outcomes;  // Of the failures and of a sample, in order.
};

class Worker {
 public:
  // A worker retires once abandoned tasks have left this much behind.
  static constexpr std::uint64_t kRetireAtMib = 256;
  static constexpr std::size_t kMostSometimesChecks = 65'536;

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
  absl::StatusOr<std::optional<BatchResult>> Collect();

  Child& child() { return *child_; }
  const std::optional<Batch>& batch() const { return batch_; }
  bool retired() const { return retired_ || child_->ended(); }

 private:
  // The batch so far. It is shared, so that nothing is lost if the worker dies.
  struct Counters {
    RunSums sums;
    std::uint64_t corpus_entry;                               // Of the run in progress.
    std::array<std::uint32_t, kMostSometimesChecks> reached;  // Indexed as `sometimes_` is.
  };
  class Loop;

  explicit Worker(SeedSequence seeds) : seeds_(seeds) {}

  BatchResult TakeResult(bool died);

  SeedSequence seeds_;
  Shared<Counters> counters_;
  std::unique_ptr<Child> child_;
  std::optional<Batch> batch_;
  bool retired_ = false;
  std::vector<std::string> sometimes_;
  std::vector<proto::RunOutcome> outcomes_;
};

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_WORKER_H_
