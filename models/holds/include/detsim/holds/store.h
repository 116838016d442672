// The manager's own table, with a row per task: its definition, and the record of its latest run.

#ifndef DETSIM_HOLDS_STORE_H_
#define DETSIM_HOLDS_STORE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/cassandra/client.h"
#include "detsim/holds/api.pb.h"
#include "detsim/holds/behaviour.h"

namespace detsim::holds {

inline constexpr std::string_view kTasksTable = "manager.tasks";

enum class Stage {
  kSnapshot = 1,
  kIndex,
  kManifest,
  kSchema,
  kDeduplicate,
  kUpload,
  kPromote,
  kHolds,
  kPurge,
  kDone,
};
std::string_view NameOf(Stage stage);

struct RunRecord {
  std::string tag;
  Stage stage = Stage::kSnapshot;  // The one that it entered last.
  std::vector<std::string> nodes;
  bool skip_schema = false;
  bool unsettled = false;  // Hold changes of its last attempt may still be on their way.
  std::optional<std::int64_t> revision = {};  // Of the stored record. Never used twice.
};

struct TaskRecord {
  TaskSpec spec;
  bool deleted = false;  // For good: its name cannot be used again.
  std::optional<RunRecord> run;
};

cassandra::Key TaskKey(std::string_view task);
cassandra::Write EncodeTask(const TaskSpec& spec);
TaskRecord DecodeTask(const cassandra::Row& row);
// The same as DecodeTask(row).deleted.
bool IsDeleted(const cassandra::Row& row);

// Null if there is no such task, deleted or not.
const TaskRecord* FindTask(const std::vector<TaskRecord>& tasks, std::string_view name);

class Store {
 public:
  Store(Env& env, std::string_view host, const Behaviour& behaviour)
      : env_(env), behaviour_(behaviour), client_(env, host) {}

  absl::StatusOr<std::vector<TaskRecord>> ReadTasks() const;
  absl::Status PutTask(const TaskSpec& spec) const;
  absl::Status DeleteTask(std::string_view task) const;
  // Replaces the record that has `run.revision`, and gives `run` the new one.
  absl::Status RecordRun(std::string_view task, RunRecord& run) const;
  // Notes that the run has no hold change on its way, unless it has been recorded again since.
  absl::Status Settle(std::string_view task, const RunRecord& run) const;

 private:
  // Writes `cells`, and replaces `revision`, which the cell `revision_cell` must still hold.
  absl::Status Revise(const Label& label, std::string_view task, cassandra::Cells cells,
                      std::string_view revision_cell, std::optional<std::int64_t>& revision) const;
  // Keeps a write that arrives late from undoing a newer one.
  cassandra::Write Guarded(cassandra::Write write, const cassandra::Cells& expected) const;

  Env& env_;
  const Behaviour& behaviour_;
  cassandra::Client client_;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_STORE_H_
