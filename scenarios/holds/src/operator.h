#ifndef DETSIM_HOLDS_OPERATOR_H_
#define DETSIM_HOLDS_OPERATOR_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/env.h"
#include "detsim/rpc.h"
#include "detsim/sim.h"
#include "detsim/workload.h"
#include "ledger.h"
#include "replies.h"

namespace detsim::holds {

// The client that works the manager, and that plays the outsider. Its calls block.
class Operator {
 public:
  Operator(Sim& sim, Env& env, Ledger& ledger)
      : sim_(sim), env_(env), ledger_(ledger), manager_(env, "manager", kManagerPort) {}

  void PerformWorkload(const Workload& workload);

  // Inspects the buckets before and after.
  void Wait(Duration time);

  absl::Status SetFilter(std::uint32_t task, const Filter& filter);
  absl::Status SetDisabled(std::uint32_t task, bool disabled);
  absl::Status DeleteTask(std::uint32_t task);
  absl::StatusOr<BackupResult> Backup(std::uint32_t task = 0);
  absl::Status Purge();
  absl::Status Delete(const std::set<std::string>& snapshots);
  absl::StatusOr<Validation> Validate();
  absl::Status Restore(const std::string& snapshot, bool one_to_one = false);
  // Tries each listed snapshot that has lost objects. It is refused, or `restore-exact` judges it.
  void RestoreDamaged();
  // Asks a bucket directly to delete an object.
  absl::Status Intrude(std::uint32_t bucket, const std::string& object);

 private:
  template <class Request, class Reply>
  absl::StatusOr<Reply> Ask(const Method<Request, Reply>& method, const Request& request,
                            const Judge<Reply>& judge);
  // The definition that this operator last gave the task, or else the stored one.
  TaskSpec& SpecOf(std::uint32_t task);
  absl::Status PutTask(const TaskSpec& spec);

  absl::Status Perform(const workload::Op& op);
  absl::Status Perform(const workload::Op::Backup& backup);
  absl::Status Perform(const workload::Op::Delete& deletion);
  absl::Status Perform(const workload::Op::Misuse& misuse);
  absl::Status Perform(const workload::Op::Intrude& intrude);
  // Empty if there is none.
  std::string SnapshotBack(std::uint32_t count) const;

  Sim& sim_;
  Env& env_;
  Ledger& ledger_;
  RpcClient manager_;
  std::map<std::uint32_t, TaskSpec> specs_;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_OPERATOR_H_
