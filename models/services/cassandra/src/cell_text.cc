#include "cell_text.h"

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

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
  bool any = false;
  for (const char byte : text) any |= set[static_cast<std::uint8_t>(byte)];
  return any;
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

using Block = char __attribute__((vector_size(16)));

Block BlockAt(const char* bytes) {
  Block block;
  std::memcpy(&block, bytes, sizeof block);
  return block;
}

bool StartsCell(std::string_view cells, std::size_t at, std::string_view name) {
  return cells[at + name.size()] == '=' && (at == 0 || cells[at - 1] == ' ') &&
         SameBytes({&cells[at], name.size()}, name);
}

// Where the cell starts. Tests sixteen places at once for the name's first byte and the '='.
std::size_t FindName(std::string_view cells, std::string_view name) {
  const std::size_t places = cells.size() - std::min(cells.size(), name.size());
  if (places < sizeof(Block) || name.empty()) {
    for (std::size_t at = 0; at < places; ++at) {
      if (StartsCell(cells, at, name)) return at;
    }
    return std::string_view::npos;
  }
  for (std::size_t next = 0; next < places; next += sizeof(Block)) {
    const std::size_t first = std::min(next, places - sizeof(Block));
    const auto hits = std::bit_cast<std::array<std::uint64_t, 2>>(
        (BlockAt(&cells[first]) == name[0]) & (BlockAt(&cells[first + name.size()]) == '=') & 1);
    if ((hits[0] | hits[1]) == 0) continue;
    for (std::size_t half = 0; half < 2; ++half) {
      for (std::uint64_t bits = hits[half]; bits != 0; bits &= bits - 1) {
        const std::size_t at = first + 8 * half + std::countr_zero(bits) / 8;
        if (StartsCell(cells, at, name)) return at;
      }
    }
  }
  return std::string_view::npos;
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

bool IsPlainName(std::string_view name) { return !HasAny(name, kEscapedInNames); }

std::string_view FromValueOf(std::string_view cells, std::string_view name) {
  const std::size_t at = FindName(cells, name);
  return at == std::string_view::npos ? kNullText : cells.substr(at + name.size() + 1);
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
  std::string_view head = TakeUntil(rows, ' ');
  const std::size_t bar = rows.find('|');
  const bool last = bar == std::string_view::npos;
  Row row{.partition = Unescape(TakeUntil(head, '/')),
          .clustering = Unescape(TakeUntil(head, '@')),
          .cells = Cells::FromText(last ? rows : rows.substr(0, bar - 1))};
  rows.remove_prefix(last ? rows.size() : std::min(bar + 2, rows.size()));
  if (!head.empty()) std::from_chars(head.data(), head.data() + head.size(), row.write_time);
  return row;
}

}  // namespace detsim::cassandra
