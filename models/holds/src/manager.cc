#include "detsim/holds/manager.h"

#include <chrono>
#include <vector>

#include "backup.h"
#include "detsim/holds/store.h"
#include "detsim/mutex.h"
#include "detsim/status_macros.h"
#include "purge.h"
#include "restore.h"
#include "session.h"
#include "validate.h"

namespace detsim::holds {
namespace {

// How far the manager's monotonic clock can get ahead of the bucket's during one turn.
constexpr Duration kMaxDrift = std::chrono::seconds(10);

class Manager {
 public:
  Manager(Env& env, const Config& config, const Behaviour& behaviour)
      : env_(env),
        config_(config),
        behaviour_(behaviour),
        store_(env, config.cassandra, behaviour_),
        turn_(env, "one backup at a time"),
        last_turn_ended_(env.Now()) {}

  absl::Status Run() {
    RpcServer server(env_, kManagerPort);
    server.Handle(kPutTask, [this](const TaskSpec& spec, Done&) { return store_.PutTask(spec); });
    server.Handle(kDeleteTask,
                  [this](const TaskName& name, Done&) { return store_.DeleteTask(name.task()); });
    server.Handle(kBackup, [this](const TaskName& name, BackupResult& result) {
      return RunTask(name, [&](Session& session, const Tasks& tasks, const TaskRecord& task) {
        if (task.spec.disabled())
          return absl::InvalidArgumentError(Concat(name.task(), " is disabled"));
        return AttemptBackup(session, store_, tasks, task, result);
      });
    });
    server.Handle(kPurgeOnly, [this](const TaskName& name, Done&) {
      return RunTask(name, [](Session& session, const Tasks& tasks, const TaskRecord&) {
        return Purge(session, tasks);
      });
    });
    server.Handle(kDelete, [this](const DeleteRequest& request, Done&) {
      const SnapshotSet snapshots(request.snapshots().begin(), request.snapshots().end());
      const auto work = [&] {
        return OnNodes({}, [&](Session& session) { return DeleteSnapshots(session, snapshots); });
      };
      return behaviour_.delete_takes_turn ? InTurn(work) : work();
    });
    server.Handle(kValidate, [this](const Done&, Validation& result) {
      return OnNodes({}, [&](Session& session) { return Validate(session, result); });
    });
    server.Handle(kRestore, [this](const RestoreRequest& request, Done&) {
      const MutexLock lock(turn_);
      return OnNodes({}, [&](Session& session) { return Restore(session, request); });
    });
    return server.Run();
  }

 private:
  using Tasks = std::vector<TaskRecord>;
  using TaskWork = absl::FunctionRef<absl::Status(Session&, const Tasks&, const TaskRecord&)>;

  absl::Status OnNodes(const Filter& filter, absl::FunctionRef<absl::Status(Session&)> work) {
    Session session{env_, config_, behaviour_};
    DETSIM_RETURN_IF_ERROR(session.Connect(filter));
    return work(session);
  }

  absl::Status InTurn(absl::FunctionRef<absl::Status()> work) {
    const MutexLock lock(turn_);
    if (behaviour_.expire_writes) {
      // Requests of the turn before, even of a crashed manager, may still be under way.
      DETSIM_RETURN_IF_ERROR(
          env_.SleepUntil(last_turn_ended_ + kWriteLifetime + kMaxDrift, "earlier writes expire"));
    }
    absl::Status status = work();
    last_turn_ended_ = env_.Now();
    return status;
  }

  absl::Status RunTask(const TaskName& name, TaskWork work) {
    absl::Status status = InTurn([&] { return ReadTaskAnd(name.task(), work); });
    if (!status.ok()) env_.Log(Severity::kWarning, name.task(), " failed: ", status);
    return status;
  }

  absl::Status ReadTaskAnd(const std::string& name, TaskWork work) {
    DETSIM_ASSIGN_OR_RETURN(const Tasks tasks, store_.ReadTasks());
    const TaskRecord* task = FindTask(tasks, name);
    if (task == nullptr || task->deleted) {
      return absl::NotFoundError(Concat("there is no task ", name));
    }
    return OnNodes(task->spec.filter(),
                   [&](Session& session) { return work(session, tasks, *task); });
  }

  Env& env_;
  const Config& config_;
  const Behaviour behaviour_;
  const Store store_;
  Mutex turn_;  // Also guards what follows.
  Instant last_turn_ended_;
};

}  // namespace

absl::Status RunManager(Env& env, const Config& config, const Behaviour& behaviour) {
  if (config.download_limit == 0 || config.batch_size == 0) {
    return absl::InvalidArgumentError("the download limit and the batch size must be at least 1");
  }
  return Manager(env, config, behaviour).Run();
}

}  // namespace detsim::holds
