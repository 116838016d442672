#include "paxos/acceptor.h"

#include <algorithm>
#include <string>
#include <vector>

#include "detsim/status_macros.h"

namespace detsim::paxos {

absl::Status Acceptor::Recover() {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> records, journal_.Recover());
  Record record;
  for (const std::string& bytes : records) {
    if (!record.ParseFromString(bytes)) return absl::DataLossError("a record cannot be read");
    Take(record);
  }
  return absl::OkStatus();
}

absl::Status Acceptor::StorePromise(std::uint64_t ballot) {
  if (ballot <= promised_) return absl::OkStatus();
  Record record;
  record.set_promised(ballot);
  return Store(record, "store promise", behaviour_.sync_promises);
}

absl::Status Acceptor::StoreAccepted(std::uint64_t ballot, const Entries& entries) {
  Record record;
  if (behaviour_.accepting_raises_promise) record.set_promised(ballot);
  for (const Entry& entry : entries) {
    const auto known = accepted_.find(entry.slot());
    if (known != accepted_.end() && known->second.ballot() == ballot) continue;
    Entry& added = *record.add_accepted() = entry;
    added.set_ballot(ballot);
  }
  if (record.accepted().empty() && record.promised() <= promised_) return absl::OkStatus();
  return Store(record, "store accepted", behaviour_.sync_accepts);
}

void Acceptor::Take(const Record& record) {
  promised_ = std::max(promised_, record.promised());
  for (const Entry& entry : record.accepted()) accepted_[entry.slot()] = entry;
}

absl::Status Acceptor::Store(const Record& record, const Label& label, bool syncs) {
  DETSIM_RETURN_IF_ERROR(journal_.Append(record, label));
  Take(record);
  const absl::Status synced = syncs ? journal_.Sync(label) : absl::OkStatus();
  return behaviour_.exit_on_failed_sync ? synced : absl::OkStatus();
}

}  // namespace detsim::paxos
