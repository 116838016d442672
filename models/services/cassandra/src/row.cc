#include "detsim/cassandra/row.h"

#include <algorithm>
#include <charconv>
#include <memory>

#include "absl/strings/str_cat.h"
#include "cell_text.h"
#include "detsim/label.h"

namespace detsim::cassandra {
namespace {

std::string& StartCell(std::string& cells, const Column& column) {
  constexpr std::size_t kUsualRowBytes = 110;
  if (cells.empty()) {
    cells.reserve(kUsualRowBytes);
  } else {
    cells += ' ';
  }
  if (column.plain) {
    cells += column.name;
  } else {
    AppendName(cells, column.name);
  }
  return cells += '=';
}

// `cells` from the value on.
std::string_view FromValue(std::string_view cells, const Column& column) {
  if (column.plain) return FromValueOf(cells, column.name);
  std::string escaped;
  AppendName(escaped, column.name);
  return FromValueOf(cells, escaped);
}

std::string_view ValueText(std::string_view cells, const Column& column) {
  std::string_view rest = FromValue(cells, column);
  return TakeUntil(rest, ' ');
}

std::string Unescape(std::string_view text) {
  std::string bytes;
  AppendUnescaped(bytes, text);
  return bytes;
}

}  // namespace

Token TokenOf(std::string_view partition) { return static_cast<Token>(ObjectNamed(partition)); }

std::string SortableKey(std::uint64_t number, int digits) {
  const absl::AlphaNum text(number);
  std::string key(std::max(0, digits - static_cast<int>(text.size())), '0');
  key.append(text.data(), text.size());
  return key;
}

Cells& Cells::Set(const Column& column, std::string_view value) {
  AppendValue(StartCell(text_, column), value);
  return *this;
}

Cells& Cells::Set(const Column& column, std::int64_t value) {
  const absl::AlphaNum digits(value);
  StartCell(text_, column).append(digits.data(), digits.size());
  return *this;
}

Cells& Cells::SetNull(const Column& column) {
  StartCell(text_, column) += kNullText;
  return *this;
}

Cells& Cells::SetNow(const Column& column) {
  StartCell(text_, column) += kNowText;
  return *this;
}

bool Cells::Has(const Column& column) const {
  return !FromValue(text_, column).starts_with(kNullText);
}

std::optional<std::string> Cells::Text(const Column& column) const {
  const std::string_view value = ValueText(text_, column);
  if (value == kNullText) return std::nullopt;
  return Unescape(value);
}

std::optional<std::int64_t> Cells::Int(const Column& column) const {
  const std::string_view rest = FromValue(text_, column);
  const char* const last = rest.data() + rest.size();
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(std::to_address(rest.begin()), last, number);
  if (error != std::errc() || (end != last && *end != ' ')) return std::nullopt;
  return number;
}

bool Cells::Is(const Column& column, std::string_view value) const {
  const std::string_view text = ValueText(text_, column);
  if (text.size() < value.size() || text == kNullText) return false;
  return text.find('%') == std::string_view::npos ? SameBytes(text, value)
                                                  : Unescape(text) == value;
}

void Cells::ForEach(absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  for (std::string_view rest = text_; !rest.empty();) {
    const CellText cell = TakeCell(rest);
    if (cell.value != kNullText) visit(Unescape(cell.name), Unescape(cell.value));
  }
}

}  // namespace detsim::cassandra
