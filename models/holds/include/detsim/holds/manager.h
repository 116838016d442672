#ifndef DETSIM_HOLDS_MANAGER_H_
#define DETSIM_HOLDS_MANAGER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/holds/api.pb.h"
#include "detsim/holds/behaviour.h"
#include "detsim/rpc.h"

namespace detsim::holds {

// One Scylla node.
struct NodeConfig {
  std::string place() const { return datacenter + "/" + name; }

  std::string name;  // Also the host of its agent.
  std::string datacenter;
  std::string bucket;  // Where its backups go.
};

struct Config {
  std::string cassandra = "database";  // The host of the manager's own tables.
  std::deque<NodeConfig> nodes;        // All that the cluster has had. One that joins is appended.
  std::size_t download_limit = 12;     // Manifests at once, shared out among the buckets.
  std::size_t batch_size = 1000;       // Objects in one hold job.
  std::uint32_t page_size = 1000;
};

inline constexpr Duration kAgentTimeout = std::chrono::seconds(30);
// How long an upload or a delete stays valid after the manager has asked for it.
inline constexpr Duration kWriteLifetime = std::chrono::minutes(2);
// An unfinished run with an older tag is not resumed.
inline constexpr Duration kResumeWindow = std::chrono::hours(24);

inline constexpr std::uint16_t kManagerPort = 5080;

// Each of these answers once the work has ended. Backups, purges, deletes and restores take turns.
// The rest can overlap anything.
inline constexpr Method<TaskSpec, Done> kPutTask{"Manager.PutTask"};
inline constexpr Method<TaskName, Done> kDeleteTask{"Manager.DeleteTask"};
// One attempt, which resumes the task's unfinished run if it can. Refused with NOT_FOUND if the
// task is unknown or deleted, and with INVALID_ARGUMENT if it is disabled.
inline constexpr Method<TaskName, BackupResult> kBackup{"Manager.Backup"};
// Stage 9 alone, for all tasks, on the nodes of this one.
inline constexpr Method<TaskName, Done> kPurgeOnly{"Manager.Purge"};
// Refused with NOT_FOUND for an unknown snapshot, and with FAILED_PRECONDITION for a protected one.
inline constexpr Method<DeleteRequest, Done> kDelete{"Manager.Delete"};
inline constexpr Method<Done, Validation> kValidate{"Manager.Validate"};
inline constexpr Method<RestoreRequest, Done> kRestore{"Manager.Restore"};

// An attempt logs "run <snapshot> <event>" at Severity::kInfo, where the event is kResumes or the
// name of a stage that it has just recorded.
inline constexpr std::string_view kRunLog = "run ";
inline constexpr std::string_view kResumes = "resumes";

// How many dirs stage 8 has in its sets.
inline constexpr Label kDirEntries = "dir entries";
// The label of stage 8's downloads.
inline constexpr Label kReadDirs = "download manifest for its dirs";

// Answers on kManagerPort until the calling task is interrupted, and returns why it stopped.
absl::Status RunManager(Env& env, const Config& config, const Behaviour& behaviour);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_MANAGER_H_
