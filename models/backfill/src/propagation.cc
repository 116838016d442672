#include "propagation.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "catalog.h"
#include "detsim/status_macros.h"
#include "items.h"

namespace detsim::backfill {
namespace {

// False if the entry has to wait.
absl::StatusOr<bool> ProcessEntry(const Context& context, const Queue& queue,
                                  const QueueEntry& entry) {
  const ItemChange& change = entry.change;
  // 1. Skip it if its table is held.
  DETSIM_ASSIGN_OR_RETURN(
      const std::vector<cassandra::Row> holds,
      context.db.Read("propagation checks holds", {.table = AccountTable(change.account, kHolds),
                                                   .partition = change.table,
                                                   .limit = 1,
                                                   .consistency = cassandra::Consistency::kOne}));
  if (!holds.empty()) return false;

  // 2. Update the index at the entry's stamp.
  context.env.Point("before propagation");
  DETSIM_RETURN_IF_ERROR(entry.is_intent()
                             ? ResolveIntent(context, change)
                             : ApplyChange(context, "propagation updates index", change,
                                           entry.data_table, entry.definition));

  // 3. Remove the entry.
  DETSIM_RETURN_IF_ERROR(queue.Remove("propagation removes entry", change.account, entry.slot));
  return true;
}

// Goes through every account once, and returns how long to sleep.
Duration PropagateRound(const Context& context, const Queue& queue, std::uint32_t partition) {
  Duration sleep = context.config.idle_poll;
  const auto accounts = ListAccounts(context, "propagation lists keyspaces");
  context.LogFailure("list the keyspaces", accounts.status());
  if (!accounts.ok()) return sleep;
  for (const std::string& account : *accounts) {
    const absl::StatusOr<std::vector<QueueEntry>> entries = queue.ReadOldest(account, partition);
    context.LogFailure("read the queue", entries.status());
    if (!entries.ok()) continue;
    for (const QueueEntry& entry : *entries) {
      if (const std::chrono::microseconds wait(entry.due - context.WallNow()); wait.count() > 0) {
        sleep = std::min<Duration>(sleep, wait);
        break;
      }
      const absl::StatusOr<bool> removed = ProcessEntry(context, queue, entry);
      context.LogFailure("apply a queue entry", removed.status());
      if (removed.value_or(false)) sleep = {};
    }
  }
  return sleep;
}

}  // namespace

void RunPropagationWorker(const Context& context, Queue& queue, std::uint32_t partition) {
  while (queue.alarm(partition).Wait(PropagateRound(context, queue, partition)).ok()) {
  }
}

}  // namespace detsim::backfill
