#ifndef DETSIM_CASSANDRA_STORED_ROW_H_
#define DETSIM_CASSANDRA_STORED_ROW_H_

#include <limits>
#include <string_view>
#include <tuple>

#include "absl/container/inlined_vector.h"
#include "detsim/cassandra/row.h"
#include "detsim/cassandra/wire.pb.h"

namespace detsim::cassandra {

inline constexpr Timestamp kBeforeAll = std::numeric_limits<Timestamp>::min();
inline constexpr Timestamp kAfterAll = std::numeric_limits<Timestamp>::max();

// What its coordinator gives a write.
struct WriteTime {
  Timestamp timestamp = kBeforeAll;
  Timestamp clock = kBeforeAll;  // Starts a TTL.
};

// One version of a row, with the timestamps and tombstones that decide later writes. It keeps its
// cells as the text that readers get, so that a read is a copy.
class StoredRow {
 public:
  // A row that was never written.
  StoredRow(std::string_view partition, std::string_view clustering);

  // The version after `mutation`, which is applied at `now`.
  StoredRow With(const Mutation& mutation, WriteTime time, Timestamp now) const;

  // What a reader sees at `now`, or null. May point to `scratch`.
  const Row* View(Timestamp now, Row& scratch) const {
    if (now >= first_expiry_) return ViewAfterExpiry(now, scratch);
    return live_ ? &row_ : nullptr;
  }

  // False if no reader will see this version.
  bool live() const { return live_; }

  // Whether readers can tell the two versions apart.
  bool LooksLike(const StoredRow& other) const;

  std::string_view partition() const { return row_.partition; }
  std::string_view clustering() const { return row_.clustering; }

 private:
  struct Stamp {
    Timestamp written = kBeforeAll;
    Timestamp dies = kBeforeAll;  // When it expires, or became a tombstone.

    // In a tie, what expires beats what does not, and a later expiry an earlier one.
    auto Rank() const { return std::tuple(written, dies != kAfterAll, dies); }
  };
  struct Cell;
  using CellList = absl::InlinedVector<Cell, 12>;

  CellList CellsAt(Timestamp now) const;
  void SetCells(const CellList& cells, Timestamp now);
  const Row* ViewAfterExpiry(Timestamp now, Row& scratch) const;

  Row row_;
  absl::InlinedVector<Stamp, 6> stamps_;  // One for each cell of `row_`, null or not.
  Stamp marker_;                          // From an insert.
  Stamp deletion_;
  Timestamp first_expiry_ = kAfterAll;  // Until then, `row_` and `live_` are right.
  bool live_ = false;
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_STORED_ROW_H_
