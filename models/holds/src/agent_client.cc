#include "agent_client.h"

#include <algorithm>
#include <utility>

#include "detsim/bucket/storage.h"
#include "detsim/status_macros.h"

namespace detsim::holds {
namespace {

const NodeConfig& GatewayTo(const Session& session, const std::string& bucket) {
  const auto user = std::ranges::find(session.nodes, bucket, &NodeConfig::bucket);
  return user == session.nodes.end() ? *session.nodes.front() : **user;
}

CallOptions OptionsFor(const Label& label, std::string_view name, bool writes) {
  return {.timeout = kAgentTimeout, .label = label, .object = ObjectNamed(name), .writes = writes};
}

}  // namespace

AgentClient::AgentClient(const Session& session, const NodeConfig& node, const std::string& bucket)
    : session_(session), bucket_(bucket), rpc_(session.env, node.name, kAgentPort) {}

AgentClient::AgentClient(const Session& session, const NodeConfig& node)
    : AgentClient(session, node, node.bucket) {}

AgentClient::AgentClient(const Session& session, const std::string& bucket)
    : AgentClient(session, GatewayTo(session, bucket), bucket) {}

std::int64_t AgentClient::Expiry() const {
  if (!session_.behaviour.expire_writes) return 0;
  return bucket::ToWire(session_.Now() + kWriteLifetime);
}

absl::Status AgentClient::List(const Label& label, std::string_view prefix,
                               absl::FunctionRef<void(bucket::Metadata&)> visit) const {
  ListingRequest request;
  request.set_bucket(bucket_);
  request.mutable_list()->set_prefix(std::string(prefix));
  request.mutable_list()->set_limit(session_.config.page_size);
  while (true) {
    auto page = rpc_.Call(kList, request, OptionsFor(label, prefix, /*writes=*/false));
    if (!page.ok()) return page.status();
    if (page->more()) request.mutable_list()->set_after(page->objects().rbegin()->name());
    for (bucket::Metadata& object : *page->mutable_objects()) visit(object);
    if (!page->more()) return absl::OkStatus();
    session_.env.Sometimes("a listing takes several pages");
  }
}

absl::StatusOr<WallTime> AgentClient::ReadDate() const {
  ListingRequest request;
  request.set_bucket(bucket_);
  request.mutable_list()->set_prefix("none/");
  DETSIM_ASSIGN_OR_RETURN(
      const bucket::Page page,
      rpc_.Call(kList, request, OptionsFor("read the bucket's clock", "", /*writes=*/false)));
  return WallTime(Duration(page.date()));
}

absl::Status AgentClient::DownloadManifest(const Label& label, const std::string& name,
                                           Manifest& manifest) const {
  DownloadRequest request;
  request.set_bucket(bucket_);
  request.set_name(name);
  DETSIM_ASSIGN_OR_RETURN(const bucket::Content content,
                          rpc_.Call(kDownload, request, OptionsFor(label, name, /*writes=*/false)));
  if (manifest.ParseFromString(content.data())) return absl::OkStatus();
  return absl::DataLossError(Concat(name, " is not a manifest"));
}

absl::Status AgentClient::Write(const Label& label, bucket::WriteRequest write) const {
  const CallOptions options = OptionsFor(label, write.name(), /*writes=*/true);
  if (write.kind() != bucket::WriteRequest::CLEAR) write.set_expires(Expiry());
  ObjectRequest request;
  request.set_bucket(bucket_);
  *request.mutable_write() = std::move(write);
  return rpc_.Call(kWrite, request, options).status();
}

absl::Status AgentClient::WriteIfThere(const Label& label, bucket::WriteRequest write) const {
  const absl::Status status = Write(label, std::move(write));
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::Status AgentClient::MoveFiles(const std::string& snapshot, bool descriptors_only) const {
  MoveRequest request;
  request.set_snapshot(snapshot);
  request.set_bucket(bucket_);
  request.set_descriptors_only(descriptors_only);
  request.set_expires(Expiry());
  const Label label = descriptors_only ? Label("move descriptors") : Label("upload files");
  return rpc_.Call(kMove, request, {.timeout = kAgentTimeout, .label = label}).status();
}

absl::Status AgentClient::RunHoldJob(const Label& label, bucket::WriteRequest::Kind kind,
                                     std::span<const bucket::Metadata> objects) const {
  HoldBatch batch;
  batch.set_job(session_.env.Random("job id"));
  batch.set_bucket(bucket_);
  batch.set_kind(kind);
  for (const bucket::Metadata& listed : objects) {
    HoldBatch::Object& object = *batch.add_objects();
    object.set_name(listed.name());
    if (!session_.behaviour.fence_holds) continue;
    object.set_generation(listed.generation());
    object.set_metageneration(listed.metageneration());
  }
  ++session_.open_batches;
  DETSIM_RETURN_IF_ERROR(
      rpc_.Call(kStartHolds, batch, OptionsFor(label, objects.front().name(), /*writes=*/true))
          .status());
  JobRequest job;
  job.set_job(batch.job());
  DETSIM_RETURN_IF_ERROR(Call(kAwaitJob, job).status());
  --session_.open_batches;
  return absl::OkStatus();
}

HoldBatcher AgentClient::Batcher(const Label& label) const {
  return {session_.env, session_.config.batch_size,
          [this, label](bool hold, const HoldBatcher::Objects& objects) {
            return RunHoldJob(
                label, hold ? bucket::WriteRequest::HOLD : bucket::WriteRequest::CLEAR, objects);
          }};
}

absl::Status AgentClient::Reconcile(const Label& label, std::string_view prefix,
                                    absl::FunctionRef<bool(const bucket::Metadata&)> wanted) const {
  HoldBatcher batcher = Batcher(label);
  DETSIM_RETURN_IF_ERROR(List(label, prefix, [&](const bucket::Metadata& object) {
    batcher.Reconcile(object, wanted(object));
  }));
  return batcher.Finish();
}

}  // namespace detsim::holds
