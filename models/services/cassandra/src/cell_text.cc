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

bool HasAny(std::string_view text, const ByteSet& set) {
  return std::ranges::any_of(text, [&](char byte) { return set[static_cast<std::uint8_t>(byte)]; });
}

void AppendEscaped(std::string& out, std::string_view text, const ByteSet& escaped) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  if (!HasAny(text, escaped)) {
    out += text;
    return;
  }
  for (const char each : text) {
    const auto byte = static_cast<std::uint8_t>(each);
    if (escaped[byte]) {
      out.append({'%', kHex[byte / 16], kHex[byte % 16]});
    } else {
      out += each;
    }
  }
}

}  // namespace

void AppendName(std::string& out, std::string_view name) {
  AppendEscaped(out, name, kEscapedInNames);
}

void AppendValue(std::string& out, std::string_view value) {
  AppendEscaped(out, value, kEscapedInValues);
}

std::string Unescape(std::string_view text) {
  std::string out(TakeUntil(text, '%'));
  while (text.size() >= 2) {
    std::uint8_t byte = 0;
    const std::string_view digits = text.substr(0, 2);
    std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
    text.remove_prefix(2);
    (out += static_cast<char>(byte)) += TakeUntil(text, '%');
  }
  return out;
}

std::string_view FindEscapedName(std::string_view cells, std::string_view name) {
  for (std::size_t at = cells.find(name); at < cells.size(); at = cells.find(name, at + 1)) {
    std::string_view rest = cells.substr(at + name.size());
    if (rest.starts_with('=') && (at == 0 || cells[at - 1] == ' ')) {
      return TakeUntil(rest, ' ').substr(1);
    }
  }
  return kNullText;
}

std::string_view FindCell(std::string_view cells, std::string_view name) {
  if (!HasAny(name, kEscapedInNames)) return FindEscapedName(cells, name);
  std::string escaped;
  AppendName(escaped, name);
  return FindEscapedName(cells, escaped);
}

void AppendRow(std::string& rows, const Row& row, bool with_write_time) {
  constexpr std::size_t kUsualAnswerBytes = 400;
  if (rows.empty()) {
    rows.reserve(kUsualAnswerBytes);
  } else {
    rows += " | ";
  }
  AppendName(rows, row.partition);
  rows += '/';
  AppendName(rows, row.clustering);
  if (with_write_time) absl::StrAppend(&rows, "@", row.write_time);
  rows += ' ';
  rows += row.cells.text();
}

Row TakeRow(std::string_view& rows) {
  std::string_view head = TakeUntil(rows, ' ');
  std::string_view cells = TakeUntil(rows, '|');
  if (!rows.empty()) {  // The bar between two rows has a space on either side.
    cells.remove_suffix(1);
    rows.remove_prefix(1);
  }
  Row row{.partition = Unescape(TakeUntil(head, '/')),
          .clustering = Unescape(TakeUntil(head, '@')),
          .cells = Cells::FromText(std::string(cells))};
  if (!head.empty()) std::from_chars(head.data(), head.data() + head.size(), row.write_time);
  return row;
}

}  // namespace detsim::cassandra
