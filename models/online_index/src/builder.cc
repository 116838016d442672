#include "builder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "detsim/online_index/schema.h"
#include "detsim/status_macros.h"
#include "key_storage.h"
#include "reads.h"
#include "retry.h"
#include "ring.h"
#include "views.h"

namespace detsim::online_index {
namespace {

using cassandra::Token;

// Counts the shards of this node that have finished each index, in this life.
class FinishedShards {
 public:
  explicit FinishedShards(Env& env) : mutex_(env, "finished shards") {}

  // Returns how many have, with the caller.
  std::uint32_t Add(std::uint32_t index_id) {
    const MutexLock lock(mutex_);
    return ++counts_[index_id];
  }

 private:
  Mutex mutex_;
  std::map<std::uint32_t, std::uint32_t> counts_;
};

// Scans one shard's tokens, for all unfinished indexes at once. An index that is added meanwhile
// joins where the scan stands, and is finished when the scan has come round to there again.
class ShardBuilder {
 public:
  ShardBuilder(const Context& context, FinishedShards& finished, std::uint32_t shard,
               TokenRange range)
      : context_(context),
        env_(context.env),
        finished_(finished),
        name_(ShardName(env_.node_name(), shard)),
        range_(range) {}

  absl::Status Run() {
    DETSIM_RETURN_IF_ERROR(Persist(env_, [this] { return Restore(); }));
    while (true) {
      DETSIM_RETURN_IF_ERROR(Persist(env_, [this] { return Step(); }));
    }
  }

 private:
  using Indexes = std::span<const Index* const>;

  absl::Status Restore() {
    DETSIM_ASSIGN_OR_RETURN(const auto statuses, ReadStatuses(context_, "load build status"));
    DETSIM_ASSIGN_OR_RETURN(
        const std::vector<cassandra::Row> rows,
        context_.db.Read("load progress", {.table = kProgressTable, .partition = name_}));
    for (const BuildStatus& status : statuses) {
      if (status.node != env_.node_name()) continue;
      known_.insert(status.index_id);
      if (status.success) built_.insert(status.index_id);
    }
    for (const cassandra::Row& row : rows) {
      const Progress progress = ParseProgress(row);
      known_.insert(progress.index_id);
      if (built_.contains(progress.index_id)) {
        Tidy("erase progress", EraseProgress(name_, progress.index_id));
      } else {
        env_.Sometimes("an abandoned build is resumed", progress.next != progress.first);
        scans_[progress.index_id] = progress;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Step() {
    // Added and removed indexes are taken up only here, between steps.
    const std::shared_ptr<const Schema> schema = context_.schemas.Current();
    ForgetRemoved(*schema);
    for (const Index& index : schema->indexes()) {
      if (index.with_table() || built_.contains(index.id()) || scans_.contains(index.id())) {
        continue;
      }
      DETSIM_RETURN_IF_ERROR(Start(index, schema->version()));
    }
    if (scans_.empty()) return context_.schemas.AwaitNewerThan(schema->version());

    // After a restart the scans can stand at different tokens. The oldest goes first.
    TokenRange ahead{Position(), range_.until};
    std::vector<const Index*> indexes;
    for (const Index& index : schema->indexes()) {
      const auto scan = scans_.find(index.id());
      if (scan == scans_.end() || scan->second.next != ahead.after) continue;
      indexes.push_back(&index);
      const Token first = scan->second.first;
      if (first > ahead.after) ahead.until = std::min(ahead.until, first);
    }
    DETSIM_ASSIGN_OR_RETURN(const Token reached, CopyPage(indexes, ahead));
    for (const Index* index : indexes) {
      DETSIM_RETURN_IF_ERROR(Advance(*index, reached == range_.until ? range_.after : reached));
    }
    return absl::OkStatus();
  }

  Token Position() const { return scans_.empty() ? range_.after : scans_.begin()->second.next; }

  absl::Status Start(const Index& index, std::int64_t schema_version) {
    // 1. Wait for the writes that will not update this view.
    if (context_.behaviour.drain_writes) {
      DETSIM_RETURN_IF_ERROR(context_.schemas.AwaitWritesOlderThan(schema_version));
    }
    // 2. Record STARTED and the starting token.
    known_.insert(index.id());
    const BuildStatus started{index.id(), std::string(env_.node_name()), /*success=*/false};
    DETSIM_RETURN_IF_ERROR(
        context_.db.CompareAndSet("record STARTED", RecordStatus(started)).status());
    const Progress progress{index.id(), Position(), Position()};
    DETSIM_RETURN_IF_ERROR(
        context_.db.Execute("record first token", SaveProgress(name_, progress)));
    scans_[index.id()] = progress;
    env_.Log(Severity::kInfo, "started building index ", index.name());
    return absl::OkStatus();
  }

  // 3. Copy a page of rows. Returns the token up to which all are copied. Progress is a token, so
  //    the page's last partition is read to its end.
  absl::StatusOr<Token> CopyPage(Indexes indexes, TokenRange tokens) {
    const std::uint32_t limit = context_.config.page_size;
    env_.Point("before reading a page");
    DETSIM_ASSIGN_OR_RETURN(std::vector<cassandra::Row> rows,
                            context_.db.Read("read page", {.table = kBaseTable,
                                                           .after_token = tokens.after,
                                                           .until_token = tokens.until,
                                                           .limit = limit}));
    DETSIM_RETURN_IF_ERROR(CopyRows(indexes, rows));
    if (rows.size() < limit) return tokens.until;
    const std::string partition = rows.back().partition;
    while (rows.size() == limit) {
      const std::string after = rows.back().clustering;
      DETSIM_ASSIGN_OR_RETURN(
          rows, context_.db.Read(
                    "read rest of partition",
                    {.table = kBaseTable, .partition = partition, .after = after, .limit = limit}));
      DETSIM_RETURN_IF_ERROR(CopyRows(indexes, rows));
    }
    return cassandra::TokenOf(partition);
  }

  absl::Status CopyRows(Indexes indexes, const std::vector<cassandra::Row>& rows) {
    std::vector<BaseRow> batch;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      batch.push_back(ParseBaseRow(rows[i]));
      bytes += rows[i].cells.text().size();
      const bool partition_ends =
          i + 1 == rows.size() || rows[i + 1].partition != rows[i].partition;
      if (!partition_ends && bytes < context_.config.batch_bytes) continue;
      for (const Index* index : indexes) DETSIM_RETURN_IF_ERROR(CopyBatch(*index, batch));
      batch.clear();
      bytes = 0;
    }
    return absl::OkStatus();
  }

  absl::Status CopyBatch(const Index& index, const std::vector<BaseRow>& rows) {
    env_.Point("before copying rows");
    std::vector<cassandra::Write> copies;
    for (const BaseRow& row : rows) {
      const std::optional<ViewKey> key = PlaceInView(context_.behaviour, index, row);
      env_.Sometimes("a build skips an ineligible item", row.live && !key);
      if (!key) continue;
      DETSIM_RETURN_IF_ERROR(PrepareBaseRow(context_, index, row));
      copies.push_back(InsertViewRow(index, *key, row.item));
      if (context_.behaviour.stamp_copies) copies.back().At(row.timestamp);
    }
    return context_.db.ExecuteBatch("copy rows", copies);
  }

  absl::Status Advance(const Index& index, Token next) {
    Progress& progress = scans_.at(index.id());
    progress.next = next;
    if (next == progress.first) return Finish(index);
    // 4. Save the next token. If that fails, a restart only copies some rows again.
    env_.Point("before saving progress");
    Tidy("save progress", SaveProgress(name_, progress));
    return absl::OkStatus();
  }

  // 5. The scan is back where it began. The last shard to get there speaks for the node.
  absl::Status Finish(const Index& index) {
    env_.Sometimes("a scan wraps round its shard", scans_.at(index.id()).first != range_.after);
    scans_.erase(index.id());
    built_.insert(index.id());
    env_.Log(Severity::kInfo, "finished building index ", index.name());
    if (finished_.Add(index.id()) < context_.config.shards) return absl::OkStatus();

    env_.Point("before recording SUCCESS");
    cassandra::Write success =
        RecordStatus({index.id(), std::string(env_.node_name()), /*success=*/true});
    // It is refused only once the index has been deleted, and its status erased.
    if (context_.behaviour.conditional_success) success.IfExists();
    DETSIM_RETURN_IF_ERROR(Persist(
        env_, [&] { return context_.db.CompareAndSet("record SUCCESS", success).status(); }));
    for (std::uint32_t shard = 0; shard < context_.config.shards; ++shard) {
      Tidy("erase progress", EraseProgress(ShardName(env_.node_name(), shard), index.id()));
    }
    return absl::OkStatus();
  }

  void ForgetRemoved(const Schema& schema) {
    std::set<std::uint32_t> removed = known_;
    for (const Index& index : schema.indexes()) removed.erase(index.id());
    for (const std::uint32_t id : removed) {
      env_.Sometimes("an index is deleted in mid-build", scans_.contains(id));
      known_.erase(id);
      scans_.erase(id);
      built_.erase(id);
      Tidy("erase progress", EraseProgress(name_, id));
      Tidy("erase build status", EraseStatus(id, env_.node_name()));
    }
  }

  // A write that the next restart makes up for, should it fail.
  void Tidy(const Label& label, const cassandra::Write& write,
            Location where = Location::current()) {
    LogFailure(env_, context_.db.Execute(label, write, where), where);
  }

  const Context& context_;
  Env& env_;
  FinishedShards& finished_;
  const std::string name_;
  const TokenRange range_;
  // By index id.
  std::set<std::uint32_t> known_;  // Those that may have build state in Cassandra.
  std::map<std::uint32_t, Progress> scans_;
  std::set<std::uint32_t> built_;
};

}  // namespace

void RunBuilders(const Context& context) {
  const Config& config = context.config;
  const auto position = std::ranges::find(config.nodes, context.env.node_name());
  const auto first_shard =
      static_cast<std::uint64_t>(position - config.nodes.begin()) * config.shards;
  FinishedShards finished(context.env);
  TaskGroup builders(context.env);
  for (std::uint32_t shard = 0; shard < config.shards; ++shard) {
    const TokenRange range = Ring(config).RangeOf(first_shard + shard);
    builders.Spawn(Concat("shard-", shard), [&, shard, range] {
      ShardBuilder(context, finished, shard, range).Run().IgnoreError();
    });
  }
  builders.Join().IgnoreError();
}

}  // namespace detsim::online_index
