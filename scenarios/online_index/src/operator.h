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

void PerformWorkload(Env& env, Checks& checks, const Workload& run);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_OPERATOR_H_
