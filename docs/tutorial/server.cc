#include "server.h"

#include <map>
#include <string>

#include "detsim/mutex.h"
#include "detsim/status_macros.h"
#include "log.h"

namespace kv {
namespace {

// Returns once the backup holds the whole log. `copied` is a guess at its length, which each reply
// corrects.
absl::Status CopyToBackup(const detsim::RpcClient& backup, const Log& log, std::size_t& copied) {
  const std::vector<Entry>& entries = log.entries();
  do {
    CopyRequest request;
    request.set_first_index(copied);
    for (std::size_t i = copied; i < entries.size(); ++i) *request.add_entries() = entries[i];
    DETSIM_ASSIGN_OR_RETURN(const CopyReply reply, backup.Call(kCopy, request, kOneSecond));
    copied = reply.length();
  } while (copied < entries.size());
  return absl::OkStatus();
}

}  // namespace

absl::Status RunPrimary(detsim::Env& env, const Cluster& cluster) {
  DETSIM_ASSIGN_OR_RETURN(Log log, Log::Open(env.disk()));
  std::size_t copied = log.entries().size();
  detsim::Mutex mutex(env);
  const detsim::RpcClient backup(env, cluster.backup.host, cluster.backup.port, kTransport);

  detsim::RpcServer server(env, cluster.primary.port, kTransport);
  server.Handle(kAppend, [&](const Entry& entry, AppendReply&) {
    const detsim::MutexLock lock(mutex);
    DETSIM_RETURN_IF_ERROR(log.Append(entry));
    return CopyToBackup(backup, log, copied);
  });
  return server.Run();
}

absl::Status RunBackup(detsim::Env& env, const Cluster& cluster) {
  DETSIM_ASSIGN_OR_RETURN(Log log, Log::Open(env.disk()));
  std::map<std::string, std::string> values;
  for (const Entry& entry : log.entries()) values[entry.key()] += entry.text();
  detsim::Mutex mutex(env);

  detsim::RpcServer server(env, cluster.backup.port, kTransport);
  server.Handle(kCopy, [&](const CopyRequest& request, CopyReply& reply) {
    const detsim::MutexLock lock(mutex);
    std::uint64_t index = request.first_index();
    for (const Entry& entry : request.entries()) {
      if (index++ != log.entries().size()) continue;  // It is here already, or comes after a gap.
      DETSIM_RETURN_IF_ERROR(log.Append(entry));
      values[entry.key()] += entry.text();
    }
    reply.set_length(log.entries().size());
    return absl::OkStatus();
  });
  server.Handle(kGet, [&](const GetRequest& request, GetReply& reply) {
    const detsim::MutexLock lock(mutex);
    if (values.contains(request.key())) reply.set_value(values.at(request.key()));
    return absl::OkStatus();
  });
  return server.Run();
}

}  // namespace kv
