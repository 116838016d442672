#include "build.h"

#include <optional>
#include <utility>
#include <vector>

#include "catalog.h"
#include "detsim/status_macros.h"
#include "items.h"

namespace detsim::backfill {
namespace {

using Page = std::vector<cassandra::Row>;

cassandra::Cells Heartbeat() { return cassandra::Cells().SetNow("heartbeat"); }

// A backfill's write to its index's row. Fails with FAILED_PRECONDITION if it is fenced out.
absl::Status UpdateIndex(const Context& context, const Label& label, const Index& index,
                         const cassandra::Cells& cells) {
  cassandra::Write write = cassandra::Update(CatalogKey(index), cells);
  if (context.behaviour.fence_backfills) write.If(SameBuild(index));
  return context.db.Execute(label, write);
}

// Takes the next epoch, unless the index has shown any sign of life since it was read.
absl::Status ClaimEpoch(const Context& context, Index& index, std::string data_table) {
  const std::int64_t epoch = index.epoch.value_or(0) + 1;
  cassandra::Cells claim;
  claim.Set("epoch", epoch).Set("data_table", data_table).SetNow("heartbeat");
  absl::Status claimed = context.db.Execute(
      "recovery claims index",
      cassandra::Update(CatalogKey(index), claim)
          .If(SameBuild(index).Set("status", "CREATING").Set("heartbeat", index.heartbeat)));
  if (!claimed.ok()) return claimed;
  index.epoch = epoch;
  index.data_table = std::move(data_table);
  return absl::OkStatus();
}

// No table is dropped while the catalog names it, so a drop may land as late as it likes. The new
// one exists before the catalog names it, so a change that finds its table missing is not needed.
absl::Status MoveToNewTable(const Context& context, Build& build) {
  const std::string old_table = build.DataTable();
  std::string name = DataTableName{build.index.id, build.index.epoch.value_or(0) + 1}.ToString();
  const absl::Status created =
      context.db.CreateTable("recovery creates table", AccountTable(build.account, name));
  if (!absl::IsAlreadyExists(created)) DETSIM_RETURN_IF_ERROR(created);
  DETSIM_RETURN_IF_ERROR(ClaimEpoch(context, build.index, std::move(name)));
  context.LogFailure("drop the old table", context.db.DropTable("recovery drops table", old_table));
  return absl::OkStatus();
}

absl::Status ClaimEmptyTable(const Context& context, Build& build) {
  switch (context.behaviour.claim) {
    case Claim::kFencedNewTable:
      return MoveToNewTable(context, build);
    case Claim::kFenced:
      DETSIM_RETURN_IF_ERROR(ClaimEpoch(context, build.index, build.index.data_table));
      break;
    case Claim::kPlainHeartbeat:
      DETSIM_RETURN_IF_ERROR(context.db.Execute(
          "recovery claims index", cassandra::Update(CatalogKey(build.index), Heartbeat())));
      break;
    case Claim::kNone:
      break;
  }
  DETSIM_RETURN_IF_ERROR(context.db.DropTable("recovery drops table", build.DataTable()));
  return context.db.CreateTable("recovery creates table", build.DataTable());
}

// Writes the items that have the index's key, in one batch.
absl::Status CopyPage(const Context& context, const Build& build, const Page& page) {
  const std::string data_table = build.DataTable();
  std::vector<cassandra::Write> batch;
  batch.reserve(page.size());
  for (const cassandra::Row& row : page) {
    const Item item = Item::FromRow(row);
    const std::string_view key = IndexKey(item.attributes, build.attribute);
    if (key.empty()) continue;
    batch.push_back(IndexRow(data_table, key, item));
    if (context.behaviour.stamp_copies) batch.back().At(item.version);
  }
  return context.db.ExecuteBatch("backfill writes page", batch);
}

// Copies the rows that follow `last` in its partition.
absl::Status FinishPartition(const Context& context, const Build& build, cassandra::Query query,
                             const cassandra::Row& last) {
  std::string after = last.clustering;
  query.partition = last.partition;
  query.after_token.reset();
  while (true) {
    query.after = after;
    DETSIM_ASSIGN_OR_RETURN(const Page page, context.db.Read("backfill reads partition", query));
    DETSIM_RETURN_IF_ERROR(CopyPage(context, build, page));
    if (page.size() < query.limit) return absl::OkStatus();
    after = page.back().clustering;
  }
}

// Steps 1 to 4 of a backfill. Fails with FAILED_PRECONDITION once the build has lost its claim.
absl::Status ScanBaseTable(const Context& context, const Build& build) {
  const std::string base_table = AccountTable(build.account, build.index.table);
  cassandra::Query query{.table = base_table, .limit = context.config.page_size};
  while (true) {
    // 1. Read a page in token order.
    DETSIM_ASSIGN_OR_RETURN(const Page page, context.db.Read("backfill reads page", query));
    if (page.empty()) return absl::OkStatus();

    // 2. Copy it.
    context.env.Point("before copy");
    DETSIM_RETURN_IF_ERROR(CopyPage(context, build, page));

    // 3. Write the heartbeat. Only a refusal matters.
    absl::Status beat = UpdateIndex(context, "backfill writes heartbeat", build.index, Heartbeat());
    if (absl::IsFailedPrecondition(beat)) return beat;

    // 4. A short page ends the scan. Otherwise go on past the last partition.
    if (page.size() < query.limit) return absl::OkStatus();
    if (context.behaviour.finish_partitions) {
      DETSIM_RETURN_IF_ERROR(FinishPartition(context, build, query, page.back()));
    }
    query.after_token = cassandra::TokenOf(page.back().partition);
  }
}

// Steps 5 and 6 of a backfill, whose scan ended with `status`.
void ConcludeBuild(const Context& context, Queue& queue, const Build& build, absl::Status status) {
  const Index& index = build.index;
  // 5. Set ACTIVE.
  if (status.ok()) {
    context.env.Log(Severity::kInfo, kLogScanFinished, build.DataTable());
    context.env.Point("before activation");
    status = UpdateIndex(context, "backfill activates index", index,
                         cassandra::Cells().Set("status", "ACTIVE"));
  }
  context.LogFailure("build the index", status);
  // The hold is now a successor's, or belongs to a deleted index and will be swept.
  const bool fenced_out = absl::IsFailedPrecondition(status);
  context.env.Sometimes("a former owner is fenced out", fenced_out);
  if (fenced_out) return;

  // 6. Delete the hold, and wake propagation.
  context.env.Point("before release");
  context.LogFailure("release the hold",
                     context.db.Execute("backfill releases hold",
                                        ReleaseHold(build.account, index.table, index.id)));
  queue.WakeWorkers();
}

}  // namespace

absl::Status PrepareBuild(const Context& context, Build& build) {
  context.env.Point("before claim");
  DETSIM_RETURN_IF_ERROR(ClaimEmptyTable(context, build));
  return context.db.Execute("recovery writes hold",
                            PlaceHold(build.account, build.index.table, build.index.id));
}

void RunBackfill(const Context& context, Queue& queue, const Build& build) {
  Env& env = context.env;
  env.Log(Severity::kInfo, kLogBackfillStarted, build.DataTable());
  const absl::Status scanned = ScanBaseTable(context, build);
  // A stop abandons the scan, leaving CREATING and the hold. It cannot interrupt what follows.
  if (env.Interruption().ok()) {
    env.Uninterrupted([&] { ConcludeBuild(context, queue, build, scanned); });
  }
  env.Log(Severity::kInfo, kLogBackfillEnded, build.DataTable());
}

}  // namespace detsim::backfill
