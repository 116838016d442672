#include "cell_text.h"

#include <array>
#include <charconv>
#include <cstdint>

#include "absl/strings/str_cat.h"

namespace detsim::cassandra {
namespace {

using ByteSet = std::array<bool, 256>;

constexpr ByteSet ControlBytesAnd(std::string_view others) {
  ByteSet set{};
  for (std::size_t byte = 0; byte <= ' '; ++byte) set[byte] = true;
  for (const char byte : others) set[static_cast<std::uint8_t>(byte)] = true;
  return set;
}

constexpr ByteSet kEscapedInValues = ControlBytesAnd("%<|");
constexpr ByteSet kEscapedInNames = ControlBytesAnd("%<|=/@");

void AppendEscaped(std::string& out, std::string_view text, const ByteSet& escaped) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::size_t copied = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<std::uint8_t>(text[i]);
    if (!escaped[byte]) continue;
    out.append(text.substr(copied, i - copied)).append({'%', kHex[byte / 16], kHex[byte % 16]});
    copied = i + 1;
  }
  out.append(text.substr(copied));
}

}  // namespace

void AppendName(std::string& out, std::string_view name) {
  AppendEscaped(out, name, kEscapedInNames);
}

void AppendValue(std::string& out, std::string_view value) {
  AppendEscaped(out, value, kEscapedInValues);
}

std::string Unescape(std::string_view text) {
  std::string bytes(TakeUntil(text, '%'));
  while (text.size() >= 2) {
    std::uint8_t byte = 0;
    const std::string_view digits = text.substr(0, 2);
    std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
    text.remove_prefix(2);
    bytes.append(1, static_cast<char>(byte)).append(TakeUntil(text, '%'));
  }
  return bytes;
}

std::string_view FindCell(std::string_view cells, std::string_view name) {
  while (!cells.empty()) {
    const std::string_view cell = TakeUntil(cells, ' ');
    if (cell.size() > name.size() && cell[name.size()] == '=' && cell.starts_with(name)) {
      return cell.substr(name.size() + 1);
    }
  }
  return kNullText;
}

void AppendRow(std::string& rows, const Row& row, bool with_write_time) {
  if (!rows.empty()) rows += " | ";
  AppendName(rows, row.partition);
  rows += '/';
  AppendName(rows, row.clustering);
  if (with_write_time) absl::StrAppend(&rows, "@", row.write_time);
  rows += ' ';
  rows += row.cells.text();
}

Row TakeRow(std::string_view& rows) {
  std::string_view text = TakeUntil(rows, '|');
  if (!rows.empty() && !text.empty()) {
    rows.remove_prefix(1);
    text.remove_suffix(1);
  }
  std::string_view head = TakeUntil(text, ' ');
  Row row{.partition = Unescape(TakeUntil(head, '/')),
          .clustering = Unescape(TakeUntil(head, '@')),
          .cells = Cells::FromText(std::string(text))};
  std::from_chars(head.data(), head.data() + head.size(), row.write_time);
  return row;
}

}  // namespace detsim::cassandra
