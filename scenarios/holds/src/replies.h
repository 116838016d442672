// Holds the manager to what it tells its operator. Call one of these just before a request is sent,
// and its result with the answer.

#ifndef DETSIM_HOLDS_REPLIES_H_
#define DETSIM_HOLDS_REPLIES_H_

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "detsim/holds/api.pb.h"
#include "detsim/sim.h"
#include "ledger.h"

namespace detsim::holds {

template <class Reply>
using Judge = std::function<void(const absl::StatusOr<Reply>&)>;

Judge<Done> ExpectPutTask(Sim& sim, Ledger& ledger, const TaskSpec& spec);
Judge<Done> ExpectDeleteTask(Sim& sim, Ledger& ledger, const std::string& task);
Judge<BackupResult> ExpectBackup(Sim& sim, Ledger& ledger, const std::string& task);
Judge<Done> ExpectDelete(Sim& sim, Ledger& ledger, const std::set<std::string>& names);
Judge<Done> ExpectRestore(Sim& sim, Ledger& ledger, const RestoreRequest& request);
Judge<Validation> ExpectValidation(Sim& sim, Ledger& ledger);

// For a request that no state allows.
void JudgeMisuse(Sim& sim, std::string_view request, const absl::Status& answer);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_REPLIES_H_
