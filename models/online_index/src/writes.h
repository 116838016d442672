#ifndef DETSIM_ONLINE_INDEX_WRITES_H_
#define DETSIM_ONLINE_INDEX_WRITES_H_

#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "context.h"
#include "detsim/mutex.h"
#include "detsim/online_index/schema.h"
#include "detsim/rpc.h"

namespace detsim::online_index {

inline constexpr Method<WriteItem, Done> kApplyWrite{"apply write"};

// Writes the items that this node owns, and keeps their view rows up to date.
class Writer {
 public:
  explicit Writer(const Context& context);

  // Finishes or fences the writes that earlier lives of this node left open. Nothing else may
  // write or build until it has succeeded. It can be repeated after an error.
  absl::Status ReplayLog();

  // Takes a client's request to the item's owner.
  absl::Status Coordinate(const WriteItem& request);
  // The owner's part.
  absl::Status Apply(const WriteItem& request);

 private:
  absl::Status ApplyUnderLock(const WriteItem& request);
  absl::Status Commit(const BaseRow& old, const BaseRow& next);
  absl::StatusOr<BaseRow> Fence(const ItemKey& key);
  absl::Status UpdateViews(const Schema& schema, const BaseRow& old, const BaseRow& next);

  const Context& context_;
  Env& env_;
  Mutex mutex_;  // Guards the two below.
  std::set<std::pair<std::string, std::string>> locked_rows_;
  CondVar row_unlocked_;
  TaskGroup view_updates_;
};

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_WRITES_H_
