#include "cell_text.h"

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "absl/strings/str_cat.h"
#include "detsim/cassandra/decoded_rows.h"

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
  if (text.size() > 2 && !HasAny(text, escaped)) {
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

constexpr std::size_t kBlock = 16;

// A bit for each of the next kBlock bytes that is `byte`.
unsigned PlacesOf(char byte, const char* bytes) {
#if defined(__SSE2__)
  const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  return _mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8(byte)));
#else
  unsigned places = 0;
  for (std::size_t i = 0; i < kBlock; ++i) places |= unsigned{bytes[i] == byte} << i;
  return places;
#endif
}

bool StartsCell(std::string_view cells, std::size_t at, std::string_view name) {
  return cells[at + name.size()] == '=' && (at == 0 || cells[at - 1] == ' ') &&
         SameBytes({&cells[at], name.size()}, name);
}

// Where the cell starts. Tests a block of places at once for the name's first byte and the '='.
std::size_t FindName(std::string_view cells, std::string_view name) {
  const std::size_t places = cells.size() - std::min(cells.size(), name.size());
  if (places < kBlock || name.empty()) {
    for (std::size_t at = 0; at < places; ++at) {
      if (StartsCell(cells, at, name)) return at;
    }
    return std::string_view::npos;
  }
  for (std::size_t next = 0; next < places; next += kBlock) {
    const std::size_t first = std::min(next, places - kBlock);
    unsigned hits = PlacesOf(name[0], &cells[first]) & PlacesOf('=', &cells[first + name.size()]);
    for (; hits != 0; hits &= hits - 1) {
      const std::size_t at = first + std::countr_zero(hits);
      if (StartsCell(cells, at, name)) return at;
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

void AppendUnescaped(std::string& out, std::string_view text) {
  out += TakeUntil(text, '%');
  while (text.size() >= 2) {
    std::uint8_t byte = 0;
    const std::string_view digits = text.substr(0, 2);
    std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
    text.remove_prefix(2);
    (out += static_cast<char>(byte)) += TakeUntil(text, '%');
  }
}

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

void TakeRow(std::string_view& rows, Row& row) {
  std::string_view head = TakeUntil(rows, ' ');
  const std::size_t bar = rows.find('|');
  const bool last = bar == std::string_view::npos;
  AppendUnescaped(row.partition, TakeUntil(head, '/'));
  AppendUnescaped(row.clustering, TakeUntil(head, '@'));
  row.cells = Cells::FromText(last ? rows : rows.substr(0, bar - 1));
  rows.remove_prefix(last ? rows.size() : std::min(bar + 2, rows.size()));
  if (!head.empty()) std::from_chars(head.data(), head.data() + head.size(), row.write_time);
}

void ForEachRow(std::string_view text, absl::FunctionRef<void(const Row&)> visit) {
  while (!text.empty()) {
    Row row;
    TakeRow(text, row);
    visit(row);
  }
}

}  // namespace detsim::cassandra
