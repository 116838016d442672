// Rows as Cassandra's clients see them. Tables declare no columns: any row may have any cells.

#ifndef DETSIM_CASSANDRA_ROW_H_
#define DETSIM_CASSANDRA_ROW_H_

#include <chrono>
#include <concepts>
#include <cstddef>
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

// A cell's name, for the length of a call. Any bytes will do.
struct Column {
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a string.
  template <std::size_t kSize>
  consteval Column(const char (&literal)[kSize]) : Column(std::string_view(literal)) {}
  constexpr Column(const std::convertible_to<std::string_view> auto& text) : name(text) {
    for (const char c : name) plain = plain && ((c >= 'a' && c <= 'z') || c == '_');
  }
  // NOLINTEND(google-explicit-constructor)

  std::string_view name;
  bool plain = true;  // It surely needs no escaping.
};

// Named values, each any bytes, an integer or null. Set each name at most once.
//
//   Cells().Set("state", 2).Set("coordinator", "node-1").SetNull("end")
class Cells {
 public:
  Cells() = default;
  // `text` is what text() gave.
  template <class Text>
  static Cells FromText(Text&& text) {
    return Cells(std::in_place, std::forward<Text>(text));
  }

  Cells& Set(const Column& column, std::string_view value);
  Cells& Set(const Column& column, std::int64_t value);
  // In a write, a tombstone. In a condition, "has no value".
  Cells& SetNull(const Column& column);
  // The value, or null.
  template <class T>
  Cells& Set(const Column& column, const std::optional<T>& value) {
    return value ? Set(column, *value) : SetNull(column);
  }
  // In a write, Cassandra's own clock as a Timestamp.
  Cells& SetNow(const Column& column);

  // A null cell counts as absent. Int is also empty for a value that is no integer.
  bool Has(const Column& column) const;
  std::optional<std::string> Text(const Column& column) const;
  std::optional<std::int64_t> Int(const Column& column) const;
  bool Is(const Column& column, std::string_view value) const;

  // Visits the cells that are not null.
  void ForEach(absl::FunctionRef<void(std::string_view name, std::string_view value)> visit) const;

  // "state=2 coordinator=node-1 end=<null>", with awkward bytes as %XX.
  const std::string& text() const { return text_; }

 private:
  template <class Text>
  Cells(std::in_place_t, Text&& text) : text_(std::forward<Text>(text)) {}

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
