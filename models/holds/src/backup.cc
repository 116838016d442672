#include "backup.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "agent_client.h"
#include "detsim/bucket/client.h"
#include "detsim/holds/layout.h"
#include "detsim/status_macros.h"
#include "fence.h"
#include "purge.h"
#include "release.h"

namespace detsim::holds {
namespace {

const File* FindFile(const Dir& dir, std::string_view name) {
  const auto found = std::partition_point(dir.files().begin(), dir.files().end(),
                                          [&](const File& file) { return file.name() < name; });
  return found != dir.files().end() && found->name() == name ? &*found : nullptr;
}

class Attempt {
 public:
  Attempt(Session& session, const Store& store, const std::vector<TaskRecord>& tasks,
          const TaskRecord& task)
      : session_(session),
        env_(session.env),
        behaviour_(session.behaviour),
        store_(store),
        tasks_(tasks),
        task_(task) {}

  absl::Status Run(BackupResult& result) {
    DETSIM_RETURN_IF_ERROR(FenceHoldChanges(session_, store_, tasks_));
    absl::Status status = RunStages(result);
    // This spares the next attempt its fence. Should it fail, that only costs requests.
    if (!status.ok() && run_.unsettled && session_.open_batches == 0) {
      store_.Settle(task_.spec.name(), run_).IgnoreError();
    }
    return status;
  }

 private:
  using NodeStep = absl::Status (Attempt::*)(const AgentClient& agent, std::size_t node);

  absl::Status RunStages(BackupResult& result) {
    resumed_ = CanResume();
    DETSIM_RETURN_IF_ERROR(resumed_ ? Resume() : TakeNewTag());
    DETSIM_RETURN_IF_ERROR(OnEachNode(Stage::kSnapshot, &Attempt::TakeSnapshot));
    DETSIM_RETURN_IF_ERROR(OnEachNode(Stage::kIndex, &Attempt::IndexFiles));
    DETSIM_RETURN_IF_ERROR(OnEachNode(Stage::kManifest, &Attempt::PutManifest));
    DETSIM_RETURN_IF_ERROR(Enter(Stage::kSchema, [this] { return PutSchema(); }));
    DETSIM_RETURN_IF_ERROR(OnEachNode(Stage::kDeduplicate, &Attempt::Deduplicate));
    indexes_ = {};
    DETSIM_RETURN_IF_ERROR(OnEachNode(Stage::kUpload, &Attempt::Upload));
    DETSIM_RETURN_IF_ERROR(OnEachNode(Stage::kPromote, &Attempt::Promote));
    DETSIM_RETURN_IF_ERROR(
        Enter(Stage::kHolds, [&] { return ReleaseOldHolds(session_, Scope()); }));
    DETSIM_RETURN_IF_ERROR(Enter(Stage::kPurge, [this] { return Purge(session_, tasks_); }));
    result.set_snapshot(snapshot_);
    result.set_resumed(resumed_);
    return Record(Stage::kDone);
  }

  // ---- Stages and resuming

  absl::Status Record(Stage stage) {
    run_.stage = stage;
    run_.unsettled = behaviour_.fence_holds && stage != Stage::kDone;
    DETSIM_RETURN_IF_ERROR(store_.RecordRun(task_.spec.name(), run_));
    env_.Log(Severity::kInfo, kRunLog, snapshot_, " ", NameOf(stage));
    return absl::OkStatus();
  }

  // Records the stage and does its work, unless an earlier attempt got past it.
  absl::Status Enter(Stage stage, absl::FunctionRef<absl::Status()> work) {
    if (stage < first_stage_) return absl::OkStatus();
    DETSIM_RETURN_IF_ERROR(Record(stage));
    env_.Point("stage recorded");
    return work();
  }

  absl::Status OnEachNode(NodeStep step) {
    return session_.ForEachNode(
        [&](std::size_t i) { return (this->*step)(AgentClient(session_, *session_.nodes[i]), i); });
  }

  absl::Status OnEachNode(Stage stage, NodeStep step) {
    return Enter(stage, [&] { return OnEachNode(step); });
  }

  bool CanResume() const {
    if (!task_.run) return false;
    const RunRecord& run = *task_.run;
    const auto participates = [this](const std::string& name) {
      return std::ranges::find(session_.nodes, name, &NodeConfig::name) != session_.nodes.end();
    };
    return run.stage != Stage::kSnapshot && run.stage != Stage::kSchema &&
           run.stage != Stage::kDone && std::ranges::all_of(run.nodes, participates) &&
           run.tag >= TagAt(session_.Now() - kResumeWindow);
  }

  void Adopt(RunRecord run) {
    run_ = std::move(run);
    first_stage_ = run_.stage;
    snapshot_ = SnapshotName(task_.spec.name(), run_.tag);
    indexes_.resize(session_.nodes.size());
  }

  absl::Status TakeNewTag() {
    env_.Sometimes("an unfinished run is given up", task_.run && task_.run->stage != Stage::kDone);
    // Tags count whole seconds, and attempts take turns. The bucket's clock is heard a little late.
    do {
      DETSIM_RETURN_IF_ERROR(env_.Sleep(std::chrono::seconds(1), "next tag"));
    } while (behaviour_.use_bucket_clock && task_.run && TagAt(session_.Now()) <= task_.run->tag);
    RunRecord run{.tag = TagAt(session_.Now()), .skip_schema = task_.spec.filter().skip_schema()};
    if (task_.run) run.revision = task_.run->revision;
    for (const NodeConfig* node : session_.nodes) run.nodes.push_back(node->name);
    Adopt(std::move(run));
    return absl::OkStatus();
  }

  absl::Status Resume() {
    std::erase_if(session_.nodes, [this](const NodeConfig* node) {
      return std::ranges::count(task_.run->nodes, node->name) == 0;
    });
    Adopt(*task_.run);
    run_.unsettled = false;
    env_.Log(Severity::kInfo, kRunLog, snapshot_, " ", kResumes);
    env_.Sometimes("a run resumes at stage 3", first_stage_ == Stage::kManifest);
    env_.Sometimes("a run resumes at stage 5", first_stage_ == Stage::kDeduplicate);
    env_.Sometimes("a run resumes at stage 8", first_stage_ == Stage::kHolds);

    if (first_stage_ >= Stage::kManifest && first_stage_ <= Stage::kUpload) {
      if (!behaviour_.keep_recorded_stage) DETSIM_RETURN_IF_ERROR(Record(Stage::kIndex));
      DETSIM_RETURN_IF_ERROR(OnEachNode(&Attempt::IndexFiles));
    }
    if (first_stage_ > Stage::kDeduplicate && behaviour_.rehold_on_resume) {
      DETSIM_RETURN_IF_ERROR(Record(first_stage_));  // As unsettled.
      return OnEachNode(&Attempt::DeduplicateAsStored);
    }
    return absl::OkStatus();
  }

  // ---- The stages' work

  std::string ManifestOf(std::size_t node) const {
    return ManifestName(session_.nodes[node]->place(), snapshot_);
  }

  absl::Status DownloadStored(const AgentClient& agent, std::size_t node,
                              Manifest& manifest) const {
    return agent.DownloadManifest("download own manifest", TemporaryOf(ManifestOf(node)), manifest);
  }

  // Its hold leads a later run to whatever this one holds, should this one be given up.
  absl::Status HoldTemporary(const AgentClient& agent, std::size_t node) const {
    const std::string name = TemporaryOf(ManifestOf(node));
    bool listed = false;
    DETSIM_RETURN_IF_ERROR(agent.Reconcile("hold own manifest", name,
                                           [&](const bucket::Metadata&) { return listed = true; }));
    return listed ? absl::OkStatus() : absl::AbortedError(Concat(name, " has just been deleted"));
  }

  absl::Status TakeSnapshot(const AgentClient& agent, std::size_t /*node*/) {
    SnapshotRequest request;
    request.set_snapshot(snapshot_);
    *request.mutable_keyspaces() = task_.spec.filter().keyspaces();
    return agent.Call(kTakeSnapshot, request).status();
  }

  absl::Status IndexFiles(const AgentClient& agent, std::size_t node) {
    SnapshotRequest request;
    request.set_snapshot(snapshot_);
    DETSIM_ASSIGN_OR_RETURN(indexes_[node], agent.Call(kIndexFiles, request));
    indexes_[node].mutable_manifest()->set_nodes(static_cast<std::uint32_t>(run_.nodes.size()));
    return absl::OkStatus();
  }

  absl::Status PutManifest(const AgentClient& agent, std::size_t node) {
    bool stored = false;
    if (resumed_ && behaviour_.keep_stored_manifest) {
      Manifest manifest;
      const absl::Status status = DownloadStored(agent, node, manifest);
      stored = status.ok();
      if (!stored && !absl::IsNotFound(status)) return status;
    }
    if (!stored) {
      std::string data = indexes_[node].manifest().SerializeAsString();
      DETSIM_RETURN_IF_ERROR(
          agent.Write("put manifest", bucket::Put(TemporaryOf(ManifestOf(node)), std::move(data))));
    }
    if (behaviour_.hold_manifests_first) DETSIM_RETURN_IF_ERROR(HoldTemporary(agent, node));
    return agent.MoveFiles(snapshot_, /*descriptors_only=*/true);
  }

  absl::Status PutSchema() {
    if (run_.skip_schema) return absl::OkStatus();
    const bucket::WriteRequest put = bucket::Put(SchemaName(snapshot_), indexes_.front().schema());
    for (const std::string& name : session_.UsedBuckets()) {
      DETSIM_RETURN_IF_ERROR(AgentClient(session_, name).Write("put schema", put));
    }
    return absl::OkStatus();
  }

  absl::Status Deduplicate(const AgentClient& agent, std::size_t node) {
    if (resumed_ && behaviour_.resume_from_manifest) return DeduplicateAsStored(agent, node);
    return DeduplicateDirs(agent, indexes_[node].manifest());
  }

  absl::Status DeduplicateAsStored(const AgentClient& agent, std::size_t node) {
    Manifest manifest;
    DETSIM_RETURN_IF_ERROR(DownloadStored(agent, node, manifest));
    return DeduplicateDirs(agent, manifest);
  }

  absl::Status DeduplicateDirs(const AgentClient& agent, const Manifest& manifest) {
    for (const Dir& dir : manifest.dirs()) DETSIM_RETURN_IF_ERROR(DeduplicateDir(agent, dir));
    return absl::OkStatus();
  }

  absl::Status DeduplicateDir(const AgentClient& agent, const Dir& dir) {
    DiscardRequest duplicates;
    absl::Status clash;
    const auto examine = [&](const bucket::Metadata& remote) {
      const File* wanted = FindFile(dir, std::string_view(remote.name()).substr(dir.path().size()));
      if (wanted == nullptr) return false;
      const File& local = *wanted;
      if (IsIntegerNumbered(local.name()) && local.checksum() != remote.checksum()) {
        clash = absl::AlreadyExistsError(
            Concat(remote.name(), " differs from the local sstable with the same number"));
      } else if (local.size() == remote.size() && !local.name().ends_with(kDescriptorSuffix)) {
        duplicates.add_files(local.name());
      }
      env_.Sometimes("stage 5 finds a wanted file unheld", !remote.held());
      return remote.held() || behaviour_.rehold;
    };
    DETSIM_RETURN_IF_ERROR(agent.Reconcile("reconcile dir", dir.path(), examine));
    DETSIM_RETURN_IF_ERROR(clash);
    if (duplicates.files().empty()) return absl::OkStatus();
    duplicates.set_snapshot(snapshot_);
    duplicates.set_dir(dir.path());
    return agent.Call(kDiscard, duplicates).status();
  }

  absl::Status Upload(const AgentClient& agent, std::size_t /*node*/) {
    return agent.MoveFiles(snapshot_, /*descriptors_only=*/false);
  }

  // The temporary manifest cannot be deleted yet, and stays behind as a twin.
  absl::Status Promote(const AgentClient& agent, std::size_t node) {
    const std::string name = ManifestOf(node);
    return agent.Write("promote manifest", bucket::Copy(TemporaryOf(name), name));
  }

  ReleaseScope Scope() const {
    ReleaseScope scope{
        snapshot_, {task_.spec.name()}, run_.skip_schema, behaviour_.hold_manifests_first};
    if (!behaviour_.release_deleted_tasks) return scope;
    for (const TaskRecord& other : tasks_) {
      if (other.deleted) scope.tasks.push_back(other.spec.name());
    }
    env_.Sometimes("a run tidies up after a deleted task", scope.tasks.size() > 1);
    return scope;
  }

  Session& session_;
  Env& env_;
  const Behaviour& behaviour_;
  const Store& store_;
  const std::vector<TaskRecord>& tasks_;
  const TaskRecord& task_;
  bool resumed_ = false;
  RunRecord run_;
  Stage first_stage_ = Stage::kSnapshot;
  std::string snapshot_;
  std::vector<Index> indexes_;  // By node, until stage 5 has ended.
};

}  // namespace

absl::Status AttemptBackup(Session& session, const Store& store,
                           const std::vector<TaskRecord>& tasks, const TaskRecord& task,
                           BackupResult& result) {
  return Attempt(session, store, tasks, task).Run(result);
}

}  // namespace detsim::holds
