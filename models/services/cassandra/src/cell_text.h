// The text in which cells and rows are stored and sent.

#ifndef DETSIM_CASSANDRA_CELL_TEXT_H_
#define DETSIM_CASSANDRA_CELL_TEXT_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "detsim/cassandra/row.h"

namespace detsim::cassandra {

inline constexpr std::string_view kNullText = "<null>";
inline constexpr std::string_view kNowText = "<now>";

// Names and keys escape more bytes than values do, since they are followed by punctuation.
void AppendName(std::string& out, std::string_view name);
void AppendValue(std::string& out, std::string_view value);
std::string Unescape(std::string_view text);
// The same, but `scratch` is used only if there is something to undo.
inline std::string_view Unescape(std::string_view text, std::string& scratch) {
  return std::ranges::find(text, '%') == text.end() ? text : scratch = Unescape(text);
}

// Removes from `text` all up to and including the first `separator`, and returns what preceded it.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::size_t end = std::min(text.find(separator), text.size());
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return taken;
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

// The value of the cell called `name`, still escaped, or kNullText.
std::string_view FindCell(std::string_view cells, std::string_view name);
std::string_view FindEscapedName(std::string_view cells, std::string_view name);

// The text of Rows::rows.
void AppendRow(std::string& rows, const Row& row, bool with_write_time);
Row TakeRow(std::string_view& rows);

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_CELL_TEXT_H_
