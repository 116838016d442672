// The text in which cells and rows are stored and sent.

#ifndef DETSIM_CASSANDRA_CELL_TEXT_H_
#define DETSIM_CASSANDRA_CELL_TEXT_H_

#include <algorithm>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "detsim/cassandra/row.h"

namespace detsim::cassandra {

inline constexpr std::string_view kNullText = "<null>";
inline constexpr std::string_view kNowText = "<now>";

// Names and keys escape more bytes than values do, since they are followed by punctuation.
void AppendName(std::string& out, std::string_view name);
void AppendValue(std::string& out, std::string_view value);
void AppendUnescaped(std::string& out, std::string_view text);

// Most names, keys and values are shorter, and for those a loop beats a call of memchr or memcmp.
inline constexpr std::size_t kShortText = 16;

// Removes from `text` all up to and including the first `separator`, and returns what preceded it.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::size_t near = std::min(text.size(), kShortText);
  std::size_t end = 0;
  while (end < near && text[end] != separator) ++end;
  if (end == kShortText) end = std::min(text.find(separator, end), text.size());
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return taken;
}

inline std::strong_ordering CompareBytes(std::string_view a, std::string_view b) {
  const std::size_t shared = std::min(a.size(), b.size());
  if (shared > kShortText) return a <=> b;
  for (std::size_t i = 0; i < shared; ++i) {
    if (a[i] != b[i]) return static_cast<std::uint8_t>(a[i]) <=> static_cast<std::uint8_t>(b[i]);
  }
  return a.size() <=> b.size();
}

inline bool SameBytes(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  if (size > 8) return a == b;
  if (size >= 4) {
    return std::memcmp(a.data(), b.data(), 4) == 0 &&
           std::memcmp(&a[size - 4], &b[size - 4], 4) == 0;
  }
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

// Both parts are still escaped.
struct CellText {
  std::string_view name;
  std::string_view value;
};

inline CellText TakeCell(std::string_view& cells) {
  std::string_view cell = TakeUntil(cells, ' ');
  const std::string_view name = TakeUntil(cell, '=');
  return {name, cell};
}

// `cells` from the value under an escaped name on, or kNullText.
std::string_view FromValueOf(std::string_view cells, std::string_view name);

// The escaped value under an escaped name, or kNullText.
inline std::string_view FindCell(std::string_view cells, std::string_view name) {
  std::string_view rest = FromValueOf(cells, name);
  return TakeUntil(rest, ' ');
}

// The text of Rows::rows.
void AppendRow(std::string& rows, const Row& row, bool with_write_time);
// Into an empty row.
void TakeRow(std::string_view& rows, Row& row);

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_CELL_TEXT_H_
