#ifndef DETSIM_RUN_CHECKS_H_
#define DETSIM_RUN_CHECKS_H_

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "detsim/internal/controls.h"
#include "detsim/verdict.h"
#include "tasks/task_state.h"

namespace detsim::internal {

class World;

struct Check {
  std::string invariant;
  std::function<absl::Status()> holds;
  Location where;
  Duration within{};  // Only for Eventually.
};

// The run's invariants, and its first failure.
class Checks {
 public:
  Checks(World& world, const Controls& controls)
      : world_(world), decider_(controls.decider), explain_(controls.explain_exception) {}

  bool failed() const { return failure_.has_value(); }
  const std::optional<Failure>& failure() const { return failure_; }

  // Ends the run at the current task's next step. `task` is the one at fault, by default that one.
  void Fail(std::string_view invariant, std::string_view message, std::string_view place,
            const TaskState* task = nullptr);
  // For the exception that is being handled, or for std::terminate if there is none.
  void FailOnException();

  void AddAlways(Check check);
  bool watches_steps() const { return !always_.empty(); }
  void AfterStep();

  void AddEventually(Check check) { eventually_.push_back(std::move(check)); }
  bool has_eventually() const { return !eventually_.empty(); }
  // Empty if all hold or one is overdue. Otherwise the nearest deadline of those that do not.
  std::optional<Duration> PollEventually(Duration elapsed);

  void Sometimes(const Label& name, bool reached);
  const std::vector<SometimesCheck>& sometimes() const { return sometimes_; }
  void NoteState(std::uint64_t hash);

  // Destroys the user's callbacks.
  void Clear();

 private:
  World& world_;
  Decider* const decider_;
  const ExceptionExplainer explain_;
  std::optional<Failure> failure_;
  std::list<Check> always_;
  std::list<Check> eventually_;
  std::vector<SometimesCheck> sometimes_;
};

}  // namespace detsim::internal

#endif  // DETSIM_RUN_CHECKS_H_
