// What the client does. These calls block.

#ifndef DETSIM_ONLINE_INDEX_OPERATOR_H_
#define DETSIM_ONLINE_INDEX_OPERATOR_H_

#include <chrono>
#include <cstdint>

#include "absl/status/statusor.h"
#include "checks.h"
#include "cluster.h"
#include "detsim/rpc.h"
#include "detsim/workload.h"

namespace detsim::online_index {

// Sends a client's request, once.
template <class Request, class Reply>
absl::StatusOr<Reply> Ask(Env& env, std::uint32_t node, const Method<Request, Reply>& method,
                          const Request& request) {
  return RpcClient(env, NodeName(node), kPort)
      .Call(method, request, {.timeout = std::chrono::seconds(30)});
}

// The same, and has `checks` judge the answer.
template <class Request, class Reply>
absl::StatusOr<Reply> Ask(Env& env, Checks& checks, std::uint32_t node,
                          const Method<Request, Reply>& method, const Request& request) {
  const Checks::Judge<Reply> judge = checks.Expect(request);
  absl::StatusOr<Reply> answer = Ask(env, node, method, request);
  judge(answer);
  return answer;
}

// Creates the table if `setup` leaves that to the client, and waits until every node knows of it.
absl::Status EnsureTable(Env& env, Checks& checks, const workload::Setup& setup, Duration limit);

void PerformWorkload(Env& env, Checks& checks, const Workload& run);

// The final client. It waits for `goals`. Then through `node` it describes the table, reads every
// index, and writes and reads an item.
void Audit(Sim& sim, Env& env, Checks& checks, const cassandra::Storage& storage,
           const Goals& goals, std::uint32_t node);
// For after Audit. If the workload has created or deleted indexes, shows that this still works.
void AuditIndexChanges(Sim& sim, Env& env, Checks& checks, const Workload& run, const Goals& goals);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_OPERATOR_H_
