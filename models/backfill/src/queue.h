#ifndef DETSIM_BACKFILL_QUEUE_H_
#define DETSIM_BACKFILL_QUEUE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "alarm.h"
#include "context.h"
#include "detsim/backfill/schema.h"
#include "detsim/cassandra/statement.h"
#include "detsim/mutex.h"

namespace detsim::backfill {

// An item that no longer has the attributes it had. The item's version is the change's stamp, so
// changes can be applied in any order and any number of times.
struct ItemChange {
  std::string account;
  std::string table;
  std::optional<std::string> old_attributes;
  Item item;
};

// Where an entry stands in its account's queue.
struct QueueSlot {
  std::uint32_t partition = 0;
  std::string position;
};

// Either a change for one index, or an intent: word that a write may replace `change.item`, which
// has the version that the write read and no attributes.
struct QueueEntry {
  bool is_intent() const { return data_table.empty(); }

  QueueSlot slot;
  cassandra::Timestamp due = 0;
  ItemChange change;
  std::string data_table;
  std::string definition;
};

// One server's access to the propagation queues of all accounts.
class Queue {
 public:
  explicit Queue(const Context& context);

  absl::StatusOr<QueueSlot> AddIntent(std::string_view account, std::string_view table,
                                      const Item& old_item) const;

  // Adds an entry for each index, and removes `intent`, in one logged batch.
  absl::Status AddChange(const ItemChange& change, std::span<const Index> indexes,
                         const std::optional<QueueSlot>& intent);

  // The oldest entries, whether or not they are due.
  absl::StatusOr<std::vector<QueueEntry>> ReadOldest(std::string_view account,
                                                     std::uint32_t partition) const;

  absl::Status Remove(const Label& label, std::string_view account, const QueueSlot& slot) const;

  // For the partition's propagation worker.
  Alarm& alarm(std::uint32_t partition) { return partitions_[partition]->alarm; }
  void WakeWorkers();

 private:
  struct Partition {
    explicit Partition(Env& env) : alarm(env, "propagation wake"), mutex(env, "last due time") {}

    Alarm alarm;
    Mutex mutex;
    cassandra::Timestamp last_due = 0;
  };

  std::uint32_t PartitionOf(const Item& item) const;
  cassandra::Timestamp NextDueTime(Partition& partition) const;
  QueueSlot NewSlot(std::uint32_t partition, cassandra::Timestamp due) const;

  const Context& context_;
  std::vector<std::unique_ptr<Partition>> partitions_;
};

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_QUEUE_H_
