#include "operator.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "checks.h"
#include "detsim/bucket/client.h"
#include "detsim/holds/layout.h"
#include "detsim/status_macros.h"

namespace detsim::holds {
namespace {

constexpr Duration kPatience = std::chrono::minutes(20);
constexpr Duration kRetryAfter = std::chrono::seconds(10);

TaskName NameOfTask(std::uint32_t task) {
  TaskName name;
  name.set_task(TaskNameOf(task));
  return name;
}

}  // namespace

template <class Request, class Reply>
absl::StatusOr<Reply> Operator::Ask(const Method<Request, Reply>& method, const Request& request) {
  return manager_.Call(method, request, {.timeout = kPatience});
}

void Operator::Wait(Duration time) {
  ledger_.Inspect();
  env_.Sleep(time, "between operations").IgnoreError();
  ledger_.Inspect();
}

absl::Status Operator::SetFilter(std::uint32_t task, const Filter& filter) {
  TaskSpec spec = ledger_.cluster().SpecOf(task);
  *spec.mutable_filter() = filter;
  return Ask(kPutTask, spec).status();
}

absl::Status Operator::DeleteTask(std::uint32_t task) {
  return Ask(kDeleteTask, NameOfTask(task)).status();
}

absl::StatusOr<BackupResult> Operator::Backup(std::uint32_t task) {
  return Ask(kBackup, NameOfTask(task));
}

absl::Status Operator::Purge() { return Ask(kPurgeOnly, NameOfTask(0)).status(); }

absl::Status Operator::Delete(const std::string& snapshot) {
  if (Snapshot* known = ledger_.Find(snapshot)) known->given_up = true;
  DeleteRequest request;
  request.add_snapshots(snapshot);
  return Ask(kDelete, request).status();
}

absl::StatusOr<Validation> Operator::Validate() {
  absl::StatusOr<Validation> validation = Ask(kValidate, Done());
  if (validation.ok()) CheckValidation(sim_, ledger_, *validation);
  return validation;
}

absl::Status Operator::Restore(const std::string& snapshot, bool one_to_one) {
  RestoreRequest request;
  request.set_restore(ledger_.NewRestoreId());
  request.set_snapshot(snapshot);
  request.set_one_to_one(one_to_one);
  DETSIM_RETURN_IF_ERROR(Ask(kRestore, request).status());
  CheckRestore(sim_, ledger_, request);
  return absl::OkStatus();
}

void Operator::RestoreDamaged() {
  std::vector<std::string> damaged;
  for (const Snapshot& snapshot : ledger_.snapshots()) {
    if (snapshot.lost_object && snapshot.Listed()) damaged.push_back(snapshot.name);
  }
  for (const std::string& name : damaged) Restore(name).IgnoreError();
}

absl::Status Operator::Intrude(std::uint32_t bucket, const std::string& object) {
  ledger_.NoteIntrusion(object);
  absl::Status status =
      bucket::Client(env_, BucketNameOf(bucket)).Execute("intrude", bucket::Delete(object));
  sim_.Sometimes("the outsider deletes an object", status.ok());
  sim_.Sometimes("the outsider is refused", absl::IsPermissionDenied(status));
  return status;
}

void Operator::PerformWorkload(const Workload& workload) {
  TaskGroup outages(env_);
  TaskGroup background(env_);
  for (const Operation& operation : workload.operations) {
    const auto& op = operation.As<workload::Op>();
    Wait(std::chrono::seconds(op.delay_seconds()));
    const std::string name = Concat("op-", operation.id);
    const auto body = [this, &op, id = operation.id] {
      const absl::Status status = Perform(op);
      if (!status.ok()) env_.Log(Severity::kWarning, "operation ", id, " failed: ", status);
    };
    if (op.has_outage() || op.background()) {
      (op.has_outage() ? outages : background).Spawn(name, body);
    } else {
      env_.Spawn(name, body).Join().IgnoreError();
    }
  }
  background.Join().IgnoreError();
}

absl::Status Operator::Perform(const workload::Op& op) {
  using workload::Op;
  Cluster& cluster = ledger_.cluster();
  switch (op.kind_case()) {
    case Op::kBackup:
      return Perform(op.backup());
    case Op::kDeleteTask:
      return DeleteTask(op.delete_task().task());
    case Op::kPurge:
      return Purge();
    case Op::kDeleteSnapshot:
      return Delete(SnapshotBack(op.delete_snapshot().snapshot()));
    case Op::kValidate:
      return Validate().status();
    case Op::kRestore:
      return Restore(SnapshotBack(op.restore().snapshot()), op.restore().one_to_one());
    case Op::kIntrude:
      return Perform(op.intrude());
    case Op::kWrite:
      cluster.Write(op.write().table(), op.write().compact());
      break;
    case Op::kDropTable:
      cluster.DropTable(op.drop_table().table());
      break;
    case Op::kRemoveNode:
      cluster.RemoveNode(op.remove_node().node());
      break;
    default:
      cluster.BeginOutage(op.outage().node());
      env_.Sleep(std::chrono::seconds(op.outage().seconds()), "outage").IgnoreError();
      cluster.EndOutage(op.outage().node());
  }
  return absl::OkStatus();
}

absl::Status Operator::Perform(const workload::Op::Backup& backup) {
  Filter filter;
  if (backup.skip_dc2()) filter.add_datacenters("dc1");
  if (backup.skip_ks2()) filter.add_keyspaces("ks1");
  filter.set_skip_schema(backup.skip_schema());
  if (std::string wanted = filter.SerializeAsString(); filters_[backup.task()] != wanted) {
    filters_[backup.task()] = std::move(wanted);
    DETSIM_RETURN_IF_ERROR(SetFilter(backup.task(), filter));
  }
  absl::Status status = Backup(backup.task()).status();
  for (std::uint32_t i = 0; i < backup.retries() && !status.ok(); ++i) {
    DETSIM_RETURN_IF_ERROR(env_.Sleep(kRetryAfter, "before retry"));
    status = Backup(backup.task()).status();
  }
  return status;
}

absl::Status Operator::Perform(const workload::Op::Intrude& intrude) {
  using Kind = workload::Op::Intrude;
  std::string_view prefix = kManifestPrefix;
  if (intrude.area() == Kind::FILES) prefix = kDirPrefix;
  if (intrude.area() == Kind::SCHEMAS) prefix = kSchemaPrefix;
  bucket::ListRequest request;
  request.set_prefix(std::string(prefix));

  for (std::uint32_t i = 0; i < ledger_.cluster().buckets().size(); ++i) {
    bucket::Page page;
    DETSIM_RETURN_IF_ERROR(
        bucket::Client(env_, BucketNameOf(i)).List("look around", request, page));
    std::vector<std::string> names;
    for (const bucket::Metadata& object : page.objects()) {
      if (intrude.area() != Kind::TEMPORARIES || ParseManifestName(object.name())->temporary) {
        names.push_back(object.name());
      }
    }
    for (std::size_t n = 0; n < names.size() && n <= intrude.extra_objects(); ++n) {
      Intrude(i, names[(intrude.first() + n) % names.size()]).IgnoreError();
    }
  }
  if (intrude.then_restore()) RestoreDamaged();
  return absl::OkStatus();
}

std::string Operator::SnapshotBack(std::uint32_t count) const {
  const std::deque<Snapshot>& all = ledger_.snapshots();
  return all.empty() ? "" : all[all.size() - 1 - count % all.size()].name;
}

}  // namespace detsim::holds
