// Runs the shrinker's candidates in worker processes, several at once.

#ifndef DETSIM_RECORD_ATTEMPT_POOL_H_
#define DETSIM_RECORD_ATTEMPT_POOL_H_

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/process/child.h"

namespace detsim::runner {

struct AttemptResult {
  absl::Status error;  // Why it could not be run.
  proto::RunOutcome outcome;
  std::vector<proto::Deviation> deviations;  // If it failed in the way that is sought.
};

class AttemptPool {
 public:
  AttemptPool(const internal::Subject& subject, const proto::Failure& sought, const Limits& limits,
              int jobs)
      : subject_(subject),
        sought_(sought),
        limits_(limits),
        jobs_(static_cast<std::size_t>(jobs)) {}

  // Each attempt has a process of its own, unless this finds that `plan` gives `expected` in one
  // that has run it before.
  void ReuseWorkersIfRepeatable(const internal::Plan& plan, const proto::RunOutcome& expected);

  // Instead of that: workers go back to a Snapshot after each attempt. See Work::restores.
  void RestoreWorkers() { restores_ = true; }

  // Says that Run will probably be asked for this, in this order.
  void RunAhead(const internal::Plan& plan, std::uint64_t nearby);
  void ForgetRunsAhead();

  AttemptResult Run(const internal::Plan& plan, std::uint64_t nearby);

 private:
  // A plan and its `nearby`, as bytes.
  using Request = std::string;

  struct Slot {
    // A longer request reaches a new worker through its fork.
    Shared<std::array<char, std::size_t{1} << 20>> inbox;
    std::unique_ptr<Child> child;
    bool busy = false;
    bool retired = false;
    Request request;
    AttemptResult result;
  };

  bool IsUnderway(const Request& request) const;
  void Dispatch();
  absl::Status Assign(Request request);
  void Collect(Slot& slot);

  AttemptResult RecordAgain(const internal::Plan& plan, std::uint64_t nearby) const;

  // The worker's side.
  void Work(const Slot& slot, ParentChannel& channel) const;
  internal::Leftovers Serve(std::string_view request, ParentChannel& channel) const;

  const internal::Subject& subject_;
  const proto::Failure& sought_;
  const Limits limits_;
  const std::size_t jobs_;
  bool reuses_ = false;
  bool restores_ = false;
  std::deque<Request> queued_;
  std::list<Slot> slots_;
  std::map<Request, AttemptResult> finished_;
};

}  // namespace detsim::runner

#endif  // DETSIM_RECORD_ATTEMPT_POOL_H_
