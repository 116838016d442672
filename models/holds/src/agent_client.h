#ifndef DETSIM_HOLDS_AGENT_CLIENT_H_
#define DETSIM_HOLDS_AGENT_CLIENT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "agent_methods.h"
#include "detsim/bucket/wire.pb.h"
#include "hold_batcher.h"
#include "session.h"

namespace detsim::holds {

// The manager's way to one bucket, through one agent. Nothing is retried. `label` says what a
// request is for.
class AgentClient {
 public:
  // A node's own agent and bucket.
  AgentClient(const Session& session, const NodeConfig& node);
  // Any bucket, through the agent of a participant: by preference, one that uses the bucket.
  AgentClient(const Session& session, const std::string& bucket);

  const std::string& bucket() const { return bucket_; }

  template <class Request, class Reply>
  absl::StatusOr<Reply> Call(const Method<Request, Reply>& method, const Request& request,
                             Location where = Location::current()) const {
    return rpc_.Call(method, request, {.timeout = kAgentTimeout}, where);
  }

  // Visits the objects under `prefix`, page by page. `visit` may move from them.
  absl::Status List(const Label& label, std::string_view prefix,
                    absl::FunctionRef<void(bucket::Metadata&)> visit) const;
  // The bucket's clock.
  absl::StatusOr<WallTime> ReadDate() const;
  // `manifest` keeps its memory if it is used again.
  absl::Status DownloadManifest(const Label& label, const std::string& name,
                                Manifest& manifest) const;
  absl::Status Write(const Label& label, bucket::WriteRequest write) const;
  // The same, but a missing object is no error.
  absl::Status WriteIfThere(const Label& label, bucket::WriteRequest write) const;
  absl::Status MoveFiles(const std::string& snapshot, bool descriptors_only) const;

  // Has the agent hold, clear or touch the objects, and waits for it.
  absl::Status RunHoldJob(const Label& label, bucket::WriteRequest::Kind kind,
                          std::span<const bucket::Metadata> objects) const;
  // Sends its batches through this client, which must outlive it.
  HoldBatcher Batcher(const Label& label) const;
  // Lists `prefix`, and makes each object's hold what `wanted` says.
  absl::Status Reconcile(const Label& label, std::string_view prefix,
                         absl::FunctionRef<bool(const bucket::Metadata&)> wanted) const;

 private:
  AgentClient(const Session& session, const NodeConfig& node, const std::string& bucket);

  std::int64_t Expiry() const;

  const Session& session_;
  std::string bucket_;
  RpcClient rpc_;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_AGENT_CLIENT_H_
