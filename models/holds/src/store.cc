#include "detsim/holds/store.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "detsim/status_macros.h"

namespace detsim::holds {
namespace {

struct StageWords {
  std::string_view name;
  Label record;
};

constexpr std::array<StageWords, 10> kStageWords = {{{"snapshot", "record stage snapshot"},
                                                     {"index", "record stage index"},
                                                     {"manifest", "record stage manifest"},
                                                     {"schema", "record stage schema"},
                                                     {"deduplicate", "record stage deduplicate"},
                                                     {"upload", "record stage upload"},
                                                     {"promote", "record stage promote"},
                                                     {"holds", "record stage holds"},
                                                     {"purge", "record stage purge"},
                                                     {"done", "record run done"}}};

const StageWords& WordsFor(Stage stage) { return kStageWords.at(static_cast<int>(stage) - 1); }

std::vector<std::string> ListIn(const cassandra::Cells& cells, std::string_view name) {
  const std::string text = cells.Text(name).value_or("");
  if (text.empty()) return {};
  return absl::StrSplit(text, ',');
}

cassandra::Cells CellsOf(const TaskSpec& spec) {
  cassandra::Cells cells;
  cells.Set("datacenters", absl::StrJoin(spec.filter().datacenters(), ","))
      .Set("keyspaces", absl::StrJoin(spec.filter().keyspaces(), ","))
      .Set("skip_schema", spec.filter().skip_schema() ? 1 : 0)
      .Set("keep_count", spec.keep_count())
      .Set("keep_days", spec.keep_days())
      .Set("disabled", spec.disabled() ? 1 : 0);
  return cells;
}

}  // namespace

std::string_view NameOf(Stage stage) { return WordsFor(stage).name; }

// All tasks share a partition, so that one query reads them in order.
cassandra::Key TaskKey(std::string_view task) { return {kTasksTable, "cluster", task}; }

cassandra::Write EncodeTask(const TaskSpec& spec) {
  return cassandra::Insert(TaskKey(spec.name()), CellsOf(spec));
}

bool IsDeleted(const cassandra::Row& row) { return row.cells.Has("deleted"); }

TaskRecord DecodeTask(const cassandra::Row& row) {
  const cassandra::Cells& cells = row.cells;
  TaskRecord task{.deleted = IsDeleted(row)};
  task.spec.set_name(row.clustering);
  task.spec.set_keep_count(static_cast<std::uint32_t>(cells.Int("keep_count").value_or(0)));
  task.spec.set_keep_days(static_cast<std::uint32_t>(cells.Int("keep_days").value_or(0)));
  task.spec.set_disabled(cells.Int("disabled") == 1);
  Filter& filter = *task.spec.mutable_filter();
  for (std::string& name : ListIn(cells, "datacenters")) filter.add_datacenters(std::move(name));
  for (std::string& name : ListIn(cells, "keyspaces")) filter.add_keyspaces(std::move(name));
  filter.set_skip_schema(cells.Int("skip_schema") == 1);
  if (std::optional<std::string> tag = cells.Text("tag")) {
    task.run = {.tag = *std::move(tag),
                .stage = static_cast<Stage>(cells.Int("stage").value_or(1)),
                .nodes = ListIn(cells, "nodes"),
                .skip_schema = cells.Int("run_skips_schema") == 1,
                .unsettled = cells.Int("unsettled") == 1,
                .revision = cells.Int("run_revision")};
  }
  return task;
}

const TaskRecord* FindTask(const std::vector<TaskRecord>& tasks, std::string_view name) {
  const auto found =
      std::ranges::find_if(tasks, [&](const TaskRecord& task) { return task.spec.name() == name; });
  return found == tasks.end() ? nullptr : &*found;
}

absl::StatusOr<std::vector<TaskRecord>> Store::ReadTasks() const {
  DETSIM_ASSIGN_OR_RETURN(
      const std::vector<cassandra::Row> rows,
      client_.Read("read tasks", {.table = kTasksTable, .partition = TaskKey("").partition}));
  std::vector<TaskRecord> tasks;
  tasks.reserve(rows.size());
  for (const cassandra::Row& row : rows) tasks.push_back(DecodeTask(row));
  return tasks;
}

absl::Status Store::PutTask(const TaskSpec& spec) const {
  if (spec.name().empty() || spec.name().find_first_of(",/ ") != std::string::npos) {
    return absl::InvalidArgumentError(
        Concat("a task needs a name without commas, slashes or spaces, not '", spec.name(), "'"));
  }
  DETSIM_ASSIGN_OR_RETURN(const std::optional<cassandra::Row> row,
                          client_.Get("read task", TaskKey(spec.name())));
  std::optional<std::int64_t> revision = row ? row->cells.Int("spec_revision") : std::nullopt;
  return Revise("put task", spec.name(), CellsOf(spec), "spec_revision", revision);
}

// Nothing else writes this cell, so its timestamp does not matter.
absl::Status Store::DeleteTask(std::string_view task) const {
  return client_.Execute("delete task",
                         cassandra::Update(TaskKey(task), cassandra::Cells().Set("deleted", 1)));
}

absl::Status Store::RecordRun(std::string_view task, RunRecord& run) const {
  cassandra::Cells cells;
  cells.Set("tag", run.tag)
      .Set("stage", static_cast<int>(run.stage))
      .Set("nodes", absl::StrJoin(run.nodes, ","))
      .Set("run_skips_schema", run.skip_schema)
      .Set("unsettled", run.unsettled);
  return Revise(WordsFor(run.stage).record, task, std::move(cells), "run_revision", run.revision);
}

absl::Status Store::Settle(std::string_view task, const RunRecord& run) const {
  const cassandra::Write write =
      Guarded(cassandra::Update(TaskKey(task), cassandra::Cells().Set("unsettled", 0)),
              cassandra::Cells().Set("run_revision", run.revision));
  return client_.CompareAndSet("record run settled", write).status();
}

absl::Status Store::Revise(const Label& label, std::string_view task, cassandra::Cells cells,
                           std::string_view revision_cell,
                           std::optional<std::int64_t>& revision) const {
  const auto next = static_cast<std::int64_t>(env_.Random("revision") >> 24);
  const cassandra::Write write =
      Guarded(cassandra::Update(TaskKey(task), cells.Set(revision_cell, next)),
              cassandra::Cells().Set(revision_cell, revision));
  DETSIM_ASSIGN_OR_RETURN(const cassandra::Outcome outcome, client_.CompareAndSet(label, write));
  // A driver's retry is refused by its own first try.
  if (!outcome.applied && !(outcome.current && outcome.current->Int(revision_cell) == next)) {
    return absl::AbortedError(
        Concat("cannot ", label.text(), ": another write to ", task, " has landed"));
  }
  revision = next;
  return absl::OkStatus();
}

cassandra::Write Store::Guarded(cassandra::Write write, const cassandra::Cells& expected) const {
  return behaviour_.conditional_records ? write.If(expected)
                                        : write.At(cassandra::ToTimestamp(env_.WallNow()));
}

}  // namespace detsim::holds
