// The one interface of all searches.

#ifndef DETSIM_INTERNAL_DECIDE_STRATEGY_H_
#define DETSIM_INTERNAL_DECIDE_STRATEGY_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"

namespace detsim::internal {

// Names one run of a strategy.
struct Trial {
  std::uint64_t seed = 0;
  std::uint64_t corpus_entry = 0;  // The kept run that it follows, or 0 for none.
};

// A run that is ready to pass to Execute.
struct Start {
  Workload workload;
  Noise noise;
  std::unique_ptr<Decider> decider;
};

// One process's search of one subject. Its methods fail only if the corpus cannot be used.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // What a searching worker is to run for this seed. Publish it before Search, which may die.
  virtual absl::StatusOr<Trial> Choose(std::uint64_t seed);
  // Runs the trial, and may learn from it.
  virtual absl::StatusOr<Verdict> Search(const Trial& trial);
  // The same run again, in any process, learning nothing.
  virtual absl::StatusOr<Start> Repeat(const Trial& trial) const = 0;

 protected:
  explicit Strategy(Subject subject) : subject_(std::move(subject)) {}

  const Subject& subject() const { return subject_; }

 private:
  const Subject subject_;
};

// Cheap: it touches no file until Choose. A strategy that learns keeps its runs in the folder
// `corpus`, which is for this subject alone, and which any number of processes may share. An empty
// name is the default. Throws std::invalid_argument for an unknown one.
std::unique_ptr<Strategy> OpenStrategy(std::string_view name, const Subject& subject,
                                       std::filesystem::path corpus);

// The default comes first.
std::vector<std::string> StrategyNames();

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_STRATEGY_H_
