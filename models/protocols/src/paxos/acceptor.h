#ifndef DETSIM_PAXOS_ACCEPTOR_H_
#define DETSIM_PAXOS_ACCEPTOR_H_

#include <cstdint>
#include <map>

#include "absl/status/status.h"
#include "detsim/paxos/paxos.h"
#include "journal/journal.h"

namespace detsim::paxos {

using Entries = google::protobuf::RepeatedPtrField<Entry>;

// All that a replica must not forget: its promise, and the values that it has accepted.
class Acceptor {
 public:
  Acceptor(Env& env, const Behaviour& behaviour) : journal_(env), behaviour_(behaviour) {}

  absl::Status Recover();

  std::uint64_t promised() const { return promised_; }
  // By slot.
  const std::map<std::uint32_t, Entry>& accepted() const { return accepted_; }

  // Each is durable once it has returned OK.
  absl::Status StorePromise(std::uint64_t ballot);
  absl::Status StoreAccepted(std::uint64_t ballot, const Entries& entries);

 private:
  void Take(const Record& record);
  absl::Status Store(const Record& record, const Label& label, bool syncs);

  Journal journal_;
  const Behaviour& behaviour_;
  std::uint64_t promised_ = 0;
  std::map<std::uint32_t, Entry> accepted_;
};

}  // namespace detsim::paxos

#endif  // DETSIM_PAXOS_ACCEPTOR_H_
