#include "detsim/holds/agent.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "agent_methods.h"
#include "detsim/bucket/client.h"
#include "detsim/bucket/storage.h"
#include "detsim/holds/layout.h"
#include "detsim/mutex.h"
#include "detsim/status_macros.h"
#include "parallel.h"

namespace detsim::holds {
namespace {

constexpr int kBucketTries = 3;
constexpr Duration kBucketBackoff = std::chrono::seconds(1);
constexpr std::size_t kParallelHolds = 64;
constexpr Duration kJobMemory = std::chrono::hours(1);

// What a write is for, by its kind and then its object.
Label PurposeOf(const bucket::WriteRequest& write) {
  static constexpr std::array<std::array<Label, 4>, bucket::WriteRequest::Kind_ARRAYSIZE> kLabels =
      {{{"PUT sstable", "PUT descriptor", "PUT schema", "PUT manifest"},
        {"COPY sstable", "COPY descriptor", "COPY schema", "COPY manifest"},
        {"DELETE sstable", "DELETE descriptor", "DELETE schema", "DELETE manifest"},
        {"HOLD sstable", "HOLD descriptor", "HOLD schema", "HOLD manifest"},
        {"CLEAR sstable", "CLEAR descriptor", "CLEAR schema", "CLEAR manifest"},
        {"TOUCH sstable", "TOUCH descriptor", "TOUCH schema", "TOUCH manifest"}}};
  const std::array<Label, 4>& labels = kLabels.at(write.kind());
  if (write.name().starts_with(kManifestPrefix)) return labels[3];
  if (write.name().starts_with(kSchemaPrefix)) return labels[2];
  return labels[write.name().ends_with(kDescriptorSuffix) ? 1 : 0];
}

class Agent {
 public:
  Agent(Env& env, Disk& disk, const Behaviour& behaviour)
      : env_(env),
        behaviour_(behaviour),
        disk_(disk),
        jobs_mutex_(env, "jobs"),
        job_ended_(env, "job ended"),
        running_(env) {}

  absl::Status Run() {
    RpcServer server(env_, kAgentPort);
    server.Handle(kPing, [](const Done&, Done&) { return absl::OkStatus(); });
    server.Handle(kTakeSnapshot, [this](const SnapshotRequest& request, Done&) {
      const std::lock_guard lock(disk_mutex_);
      disk_.TakeSnapshot(request);
      return absl::OkStatus();
    });
    server.Handle(kIndexFiles, std::bind_front(&Agent::IndexFiles, this));
    server.Handle(kDiscard, [this](const DiscardRequest& request, Done&) {
      for (const std::string& file : request.files()) {
        Unlink(request.snapshot(), request.dir(), file);
      }
      return absl::OkStatus();
    });
    server.Handle(kMove, [this](const MoveRequest& request, Done&) { return Move(request); });
    server.Handle(kLoad, [this](const LoadRequest& request, Done&) { return Load(request); });
    server.Handle(kList, [this](const ListingRequest& request, bucket::Page& page) {
      const bucket::Client client(env_, request.bucket());
      return Retry([&] { return client.List("LIST", request.list(), page); });
    });
    server.Handle(kDownload, [this](const DownloadRequest& request, bucket::Content& content) {
      return Download(request.bucket(), request.name(), content);
    });
    server.Handle(kWrite, [this](const ObjectRequest& request, Done&) {
      return Write(request.bucket(), request.write());
    });
    server.Handle(kStartHolds, [this](const HoldBatch& batch, Done&) { return Start(batch); });
    server.Handle(kAwaitJob, [this](const JobRequest& job, Done&) { return Await(job.job()); });
    return server.Run();
  }

 private:
  struct Job {
    Instant started;
    std::optional<absl::Status> result;
  };

  // ---- Buckets

  absl::Status Retry(absl::FunctionRef<absl::Status()> request) {
    for (int tries = 1;; ++tries) {
      absl::Status status = request();
      if (tries == kBucketTries || !bucket::IsTransient(status)) return status;
      env_.Sometimes("an agent retries a request");
      DETSIM_RETURN_IF_ERROR(env_.Sleep(kBucketBackoff, "back off"));
    }
  }

  absl::Status Download(const std::string& bucket, const std::string& name,
                        bucket::Content& content) {
    return Retry([&] { return bucket::Client(env_, bucket).Get("GET", name, content); });
  }

  absl::Status Write(const std::string& bucket, const bucket::WriteRequest& write) {
    const bucket::Client client(env_, bucket);
    switch (write.kind()) {
      case bucket::WriteRequest::PUT:
      case bucket::WriteRequest::COPY:
        return Retry([&] { return CreateUnlessThere(client, write); });
      case bucket::WriteRequest::DELETE:
        return Retry([&] { return client.Execute(PurposeOf(write), write); });
      case bucket::WriteRequest::HOLD:
      case bucket::WriteRequest::CLEAR:
        return ChangeHold(client, write);
      default:
        return absl::InvalidArgumentError(Concat("unknown kind of write ", write.kind()));
    }
  }

  // A copy is skipped if its target exists, and a put if its target also has the right size.
  static absl::Status CreateUnlessThere(const bucket::Client& client,
                                        const bucket::WriteRequest& write) {
    const bool copy = write.kind() == bucket::WriteRequest::COPY;
    bucket::Metadata target;
    absl::Status found = client.Stat("STAT", write.name(), target);
    if (found.ok() && (copy || target.size() == write.data().size())) return absl::OkStatus();
    if (!found.ok() && !absl::IsNotFound(found)) return found;
    return client.Execute(PurposeOf(write), write);
  }

  absl::Status ChangeHold(const bucket::Client& client, const bucket::WriteRequest& write) {
    absl::Status status = Retry([&] { return client.Execute(PurposeOf(write), write); });
    const bool changed_since = absl::IsFailedPrecondition(status);
    // Any change to the object does what a touch is for.
    if (write.kind() == bucket::WriteRequest::TOUCH &&
        (changed_since || absl::IsNotFound(status))) {
      return absl::OkStatus();
    }
    if (changed_since) return CheckHoldIsAsWanted(client, write);
    if (absl::IsNotFound(status) && !behaviour_.report_missing_object) {
      return absl::InternalError(Concat("500 cannot change the hold on ", write.name()));
    }
    return status;
  }

  // A retry is refused if an earlier try was applied.
  absl::Status CheckHoldIsAsWanted(const bucket::Client& client,
                                   const bucket::WriteRequest& write) {
    bucket::Metadata object;
    DETSIM_RETURN_IF_ERROR(Retry([&] { return client.Stat("STAT", write.name(), object); }));
    if (object.held() == (write.kind() == bucket::WriteRequest::HOLD)) return absl::OkStatus();
    return absl::AbortedError(Concat(write.name(), " has changed since it was listed"));
  }

  // ---- Jobs. A job goes on whatever becomes of the manager, and is lost if the agent crashes.

  absl::Status Start(const HoldBatch& batch) {
    const MutexLock lock(jobs_mutex_);
    const Instant now = env_.Now();
    std::erase_if(jobs_, [now](const auto& job) {
      return job.second.result && now - job.second.started > kJobMemory;
    });
    if (!jobs_.try_emplace(batch.job(), Job{now}).second) return absl::OkStatus();
    running_.Spawn("hold-job", [this, batch] {
      absl::Status result = ChangeHolds(batch);
      const MutexLock job_lock(jobs_mutex_);
      jobs_[batch.job()].result = std::move(result);
      job_ended_.NotifyAll();
    });
    return absl::OkStatus();
  }

  absl::Status ChangeHolds(const HoldBatch& batch) {
    const bucket::Client client(env_, batch.bucket());
    return ParallelFor(
        env_, batch.objects_size(), kParallelHolds,
        [](std::size_t i) { return Concat("object-", i); },
        [&](std::size_t i) {
          const HoldBatch::Object& object = batch.objects(static_cast<int>(i));
          bucket::WriteRequest write;
          write.set_kind(batch.kind());
          write.set_name(object.name());
          if (object.generation() != 0) {
            write.set_if_generation_match(object.generation());
            write.set_if_metageneration_match(object.metageneration());
          }
          return ChangeHold(client, write);
        });
  }

  absl::Status Await(std::uint64_t id) {
    const MutexLock lock(jobs_mutex_);
    DETSIM_RETURN_IF_ERROR(
        job_ended_.Await(jobs_mutex_, [&] { return !jobs_.contains(id) || jobs_[id].result; }));
    if (!jobs_.contains(id)) return absl::AbortedError("the agent has lost the job");
    return *jobs_[id].result;
  }

  // ---- The node's files

  // `read` must not block.
  absl::Status ReadSnapshot(const std::string& name,
                            absl::FunctionRef<void(const LocalSnapshot&)> read) {
    const std::lock_guard lock(disk_mutex_);
    const auto found = disk_.snapshots.find(name);
    if (found == disk_.snapshots.end()) {
      return absl::FailedPreconditionError(Concat(disk_.place, " has no snapshot ", name));
    }
    read(found->second);
    return absl::OkStatus();
  }

  void Unlink(const std::string& snapshot, std::string_view dir, std::string_view file) {
    const std::lock_guard lock(disk_mutex_);
    disk_.Unlink(snapshot, dir, file);
  }

  absl::Status IndexFiles(const SnapshotRequest& request, Index& index) {
    return ReadSnapshot(request.snapshot(), [&](const LocalSnapshot& snapshot) {
      index.set_schema(snapshot.schema);
      for (const auto& [path, files] : snapshot.dirs) {
        Dir& dir = *index.mutable_manifest()->add_dirs();
        dir.set_path(path);
        for (const auto& [name, data] : files) {
          File& file = *dir.add_files();
          file.set_name(name);
          file.set_size(data.size());
          file.set_checksum(bucket::ChecksumOf(data));
        }
      }
    });
  }

  absl::Status Move(const MoveRequest& request) {
    const std::string descriptor = DescriptorName(request.snapshot());
    std::vector<bucket::WriteRequest> puts;
    DETSIM_RETURN_IF_ERROR(ReadSnapshot(request.snapshot(), [&](const LocalSnapshot& snapshot) {
      for (const auto& [path, files] : snapshot.dirs) {
        for (const auto& [name, data] : files) {
          if (request.descriptors_only() && name != descriptor) continue;
          puts.emplace_back(bucket::Put(Concat(path, name), data)).set_expires(request.expires());
        }
      }
    }));
    for (const bucket::WriteRequest& put : puts) {
      DETSIM_RETURN_IF_ERROR(Write(request.bucket(), put));
      const std::string_view object = put.name();
      const std::size_t file = object.rfind('/') + 1;
      Unlink(request.snapshot(), object.substr(0, file), object.substr(file));
    }
    return absl::OkStatus();
  }

  absl::Status Load(const LoadRequest& request) {
    bucket::Content content;
    for (const std::string& name : request.names()) {
      DETSIM_RETURN_IF_ERROR(Download(request.bucket(), name, content));
    }
    const std::lock_guard lock(disk_mutex_);
    disk_.loaded[{request.restore(), request.batch()}].assign(request.names().begin(),
                                                              request.names().end());
    return absl::OkStatus();
  }

  Env& env_;
  const Behaviour behaviour_;
  std::mutex disk_mutex_;  // Never held across a wait.
  Disk& disk_;
  Mutex jobs_mutex_;  // Guards the rest.
  CondVar job_ended_;
  std::map<std::uint64_t, Job> jobs_;
  TaskGroup running_;
};

}  // namespace

absl::Status RunAgent(Env& env, Disk& disk, const Behaviour& behaviour) {
  return Agent(env, disk, behaviour).Run();
}

}  // namespace detsim::holds
