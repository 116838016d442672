#ifndef DETSIM_BACKFILL_WORKERS_H_
#define DETSIM_BACKFILL_WORKERS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "detsim/cassandra/storage.h"
#include "detsim/sim.h"

namespace detsim::backfill {

// The rest of a log line that begins with `prefix`.
std::optional<std::string_view> TextAfter(std::string_view prefix, std::string_view line);

// scope-respected and stop-is-final: what each server's recovery worker and backfills may send.
// Make it with Sim::Make.
class Workers {
 public:
  Workers(Sim& sim, const cassandra::Storage& storage);

  // A client is about to tell `server` to run a worker for `scope`, or without one to stop it.
  // Call the result if that is acknowledged.
  std::function<void()> Command(const std::string& server, std::optional<std::string> scope);

 private:
  enum class State { kRunning, kStopping, kReturned };
  struct Worker {
    std::string scope;  // Empty for all accounts.
    State state = State::kReturned;
    int unanswered_commands = 0;
    std::uint64_t commands_and_crashes = 0;
    bool must_not_start = false;  // Since a stop was acknowledged.
  };

  void OnLog(const LogLine& line);
  void OnSend(const SentMessage& message);
  void FailStop(std::string_view node, std::string_view deed, State state);
  // Empty for a read.
  std::string AccountChangedBy(const SentMessage& request) const;

  Sim& sim_;
  const cassandra::Storage& storage_;
  std::map<std::string, Worker> workers_;  // By node.
};

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_WORKERS_H_
