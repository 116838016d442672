// Rows as Cassandra's clients see them. Tables declare no columns: any row may have any cells.

#ifndef DETSIM_CASSANDRA_ROW_H_
#define DETSIM_CASSANDRA_ROW_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "detsim/time.h"

namespace detsim::cassandra {

// Microseconds since the Unix epoch.
using Timestamp = std::int64_t;

constexpr Timestamp ToTimestamp(WallTime time) {
  return std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()).count();
}

// A partition's place in a scan of its table.
using Token = std::int64_t;
Token TokenOf(std::string_view partition);

// Clustering keys sort as bytes. This pads `number` with zeros, so that they sort as numbers.
std::string SortableKey(std::uint64_t number, int digits = 20);

// Named values, each any bytes, an integer or null. Any bytes will do for a name. Set each name at
// most once.
//
//   Cells().Set("state", 2).Set("coordinator", "node-1").SetNull("end")
class Cells {
 public:
  Cells() = default;
  // `text` is what text() gave.
  static Cells FromText(std::string text) { return Cells(std::move(text)); }

  Cells& Set(std::string_view column, std::string_view value);
  Cells& Set(std::string_view column, std::int64_t value);
  // In a write, a tombstone. In a condition, "has no value".
  Cells& SetNull(std::string_view column);
  // The value, or null.
  template <class T>
  Cells& Set(std::string_view column, const std::optional<T>& value) {
    return value ? Set(column, *value) : SetNull(column);
  }
  // In a write, the coordinator's clock as a Timestamp.
  Cells& SetNow(std::string_view column);

  // A null cell counts as absent. Int is also empty for a value that is no integer.
  bool Has(std::string_view column) const;
  std::optional<std::string> Text(std::string_view column) const;
  std::optional<std::int64_t> Int(std::string_view column) const;
  bool Is(std::string_view column, std::string_view value) const;

  // Visits the cells that are not null.
  void ForEach(absl::FunctionRef<void(std::string_view name, std::string_view value)> visit) const;

  // "state=2 coordinator=node-1 end=<null>", with awkward bytes as %XX.
  const std::string& text() const { return text_; }

 private:
  explicit Cells(std::string text) : text_(std::move(text)) {}

  std::string text_;
};

struct Row {
  std::string partition;
  std::string clustering;
  Cells cells;
  Timestamp write_time = 0;  // Of its newest live cell. Sent only to a Query that asks for it.
};

// Names a row, for the length of a call.
struct Key {
  std::string_view table;  // "keyspace.table"
  std::string_view partition;
  std::string_view clustering;  // Empty in a table with one row per partition.
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_ROW_H_
