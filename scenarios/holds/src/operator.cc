#include "operator.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "absl/strings/match.h"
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
absl::StatusOr<Reply> Operator::Ask(const Method<Request, Reply>& method, const Request& request,
                                    const Judge<Reply>& judge) {
  absl::StatusOr<Reply> answer = manager_.Call(method, request, {.timeout = kPatience});
  if (judge) judge(answer);
  return answer;
}

TaskSpec& Operator::SpecOf(std::uint32_t task) {
  return specs_.try_emplace(task, ledger_.cluster().ReadTask(TaskNameOf(task)).spec).first->second;
}

absl::Status Operator::PutTask(const TaskSpec& spec) {
  return Ask(kPutTask, spec, ExpectPutTask(sim_, ledger_, spec)).status();
}

void Operator::Wait(Duration time) {
  ledger_.Inspect();
  env_.Sleep(time, "between operations").IgnoreError();
  ledger_.Inspect();
}

absl::Status Operator::SetFilter(std::uint32_t task, const Filter& filter) {
  *SpecOf(task).mutable_filter() = filter;
  return PutTask(SpecOf(task));
}

absl::Status Operator::SetDisabled(std::uint32_t task, bool disabled) {
  SpecOf(task).set_disabled(disabled);
  return PutTask(SpecOf(task));
}

absl::Status Operator::DeleteTask(std::uint32_t task) {
  return Ask(kDeleteTask, NameOfTask(task), ExpectDeleteTask(sim_, ledger_, TaskNameOf(task)))
      .status();
}

absl::StatusOr<BackupResult> Operator::Backup(std::uint32_t task) {
  auto result = Ask(kBackup, NameOfTask(task), ExpectBackup(sim_, ledger_, TaskNameOf(task)));
  sim_.Sometimes("a disabled task is refused a run",
                 !result.ok() && absl::EndsWith(result.status().message(), "disabled"));
  return result;
}

// `kept-intact` and `purge-drains` judge what it deletes and what it leaves.
absl::Status Operator::Purge() { return Ask(kPurgeOnly, NameOfTask(0), {}).status(); }

absl::Status Operator::Delete(const std::set<std::string>& snapshots) {
  DeleteRequest request;
  request.mutable_snapshots()->Assign(snapshots.begin(), snapshots.end());
  return Ask(kDelete, request, ExpectDelete(sim_, ledger_, snapshots)).status();
}

absl::StatusOr<Validation> Operator::Validate() {
  return Ask(kValidate, Done(), ExpectValidation(sim_, ledger_));
}

absl::Status Operator::Restore(const std::string& snapshot, bool one_to_one) {
  RestoreRequest request;
  request.set_restore(ledger_.NewRestoreId());
  request.set_snapshot(snapshot);
  request.set_one_to_one(one_to_one);
  return Ask(kRestore, request, ExpectRestore(sim_, ledger_, request)).status();
}

void Operator::RestoreDamaged() {
  std::vector<std::string> damaged;
  for (const Snapshot& snapshot : ledger_.snapshots()) {
    if (snapshot.lost_object && snapshot.Listed()) damaged.push_back(snapshot.name);
  }
  for (const std::string& name : damaged) Restore(name).IgnoreError();
}

absl::Status Operator::Intrude(std::uint32_t bucket, const std::string& object) {
  absl::Status status =
      bucket::Client(env_, BucketNameOf(bucket)).Execute("intrude", Intrusion(object));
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
    case Op::kDisableTask:
      return SetDisabled(op.disable_task().task(), !op.disable_task().enable());
    case Op::kMisuse:
      return Perform(op.misuse());
    case Op::kPurge:
      return Purge();
    case Op::kDeleteSnapshot:
      return Perform(op.delete_snapshot());
    case Op::kValidate:
      return Validate().status();
    case Op::kRestore:
      return Restore(SnapshotBack(op.restore().snapshot()), op.restore().one_to_one());
    case Op::kIntrude:
      return Perform(op.intrude());
    case Op::kWrite:
      if (op.write().reuse_number()) {
        cluster.ReuseNumber(op.write().table());
      } else {
        cluster.Write(op.write().table(), op.write().compact());
      }
      break;
    case Op::kJoinNode:
      cluster.JoinNode(op.join_node().dc2());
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
  if (filter.SerializeAsString() != SpecOf(backup.task()).filter().SerializeAsString()) {
    DETSIM_RETURN_IF_ERROR(SetFilter(backup.task(), filter));
  }
  absl::Status status = Backup(backup.task()).status();
  for (std::uint32_t i = 0; i < backup.retries() && !status.ok(); ++i) {
    DETSIM_RETURN_IF_ERROR(env_.Sleep(kRetryAfter, "before retry"));
    status = Backup(backup.task()).status();
  }
  return status;
}

absl::Status Operator::Perform(const workload::Op::Delete& deletion) {
  std::set<std::string> snapshots;
  for (std::uint32_t i = 0; i <= deletion.extra_snapshots(); ++i) {
    snapshots.insert(SnapshotBack(deletion.snapshot() + i));
  }
  if (!deletion.separately()) return Delete(snapshots);
  TaskGroup requests(env_);
  int count = 0;
  for (const std::string& snapshot : snapshots) {
    requests.Spawn(Concat("delete-", ++count), [&] { Delete({snapshot}).IgnoreError(); });
  }
  return requests.Join();
}

absl::Status Operator::Perform(const workload::Op::Misuse& misuse) {
  constexpr std::array kBadNames = {"", "a,b", "a/b", "a b"};
  TaskSpec spec;
  spec.set_name(kBadNames.at(misuse.name() % kBadNames.size()));
  const absl::Status defined = Ask(kPutTask, spec, {}).status();
  JudgeMisuse(sim_, Concat("defining the task '", spec.name(), "'"), defined);
  TaskName unknown;
  unknown.set_task("task-");
  JudgeMisuse(sim_, "a backup of an unknown task", Ask(kBackup, unknown, {}).status());
  return absl::OkStatus();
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
