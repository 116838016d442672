#ifndef DETSIM_CLUSTER_CHECKS_H_
#define DETSIM_CLUSTER_CHECKS_H_

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "detsim/internal/tasks/scheduler.h"
#include "detsim/observe.h"

namespace detsim::internal {

struct Check {
  std::string invariant;
  std::function<absl::Status()> holds;
  Location where;
  Duration within{};  // Only for Eventually.
};

// A test's invariants, and its observers of what nodes report.
class Checks {
 public:
  Checks(Scheduler& scheduler, Decider* decider) : scheduler_(scheduler), decider_(decider) {}

  void AddAlways(Check check);

  void AddEventually(Check check) { eventually_.push_back(std::move(check)); }
  bool has_eventually() const { return !eventually_.empty(); }
  // Empty if all hold or one is overdue. Otherwise the nearest deadline of those that do not.
  std::optional<Duration> PollEventually(Duration elapsed);

  void Sometimes(const Label& name, bool reached);
  const std::vector<SometimesCheck>& sometimes() const { return sometimes_; }
  void NoteState(std::uint64_t hash);

  // A milestone that faults are aimed at is a sometimes-check, so that a misspelt one is noticed.
  void ExpectMilestone(std::string_view name);
  void PassMilestone(const Label& name);

  // Calls `callback` between tasks.
  void At(Time time, std::function<void()> callback);

  // Destroys the user's callbacks.
  void Clear();

  // Lists, so that an observer may add another.
  std::list<std::pair<Severity, std::function<void(const LogLine&)>>> log_observers;
  std::list<std::function<void(const GaugeReading&)>> gauge_observers;

 private:
  Scheduler& scheduler_;
  Decider* const decider_;
  std::list<Check> always_;
  std::list<Check> eventually_;
  std::list<std::function<void()>> callbacks_;
  std::vector<std::pair<std::uint64_t, Label>> milestones_;  // A name's hash, and its check.
  std::vector<SometimesCheck> sometimes_;  // In the order of their first evaluation.
  absl::flat_hash_map<std::uint64_t, std::size_t> sometimes_index_;  // By the hash of the name.
};

}  // namespace detsim::internal

#endif  // DETSIM_CLUSTER_CHECKS_H_
