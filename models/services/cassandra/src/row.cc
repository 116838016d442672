#include "detsim/cassandra/row.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/str_cat.h"
#include "cell_text.h"
#include "detsim/label.h"

namespace detsim::cassandra {
namespace {

std::string& StartCell(std::string& cells, std::string_view column) {
  constexpr std::size_t kUsualRowBytes = 110;
  if (cells.empty()) {
    cells.reserve(kUsualRowBytes);
  } else {
    cells += ' ';
  }
  AppendName(cells, column);
  return cells += '=';
}

}  // namespace

Token TokenOf(std::string_view partition) { return static_cast<Token>(ObjectNamed(partition)); }

std::string SortableKey(std::uint64_t number, int digits) {
  const absl::AlphaNum text(number);
  std::string key(std::max(0, digits - static_cast<int>(text.size())), '0');
  key.append(text.data(), text.size());
  return key;
}

Cells& Cells::Set(std::string_view column, std::string_view value) {
  AppendValue(StartCell(text_, column), value);
  return *this;
}

Cells& Cells::Set(std::string_view column, std::int64_t value) {
  const absl::AlphaNum digits(value);
  StartCell(text_, column).append(digits.data(), digits.size());
  return *this;
}

Cells& Cells::SetNull(std::string_view column) {
  StartCell(text_, column) += kNullText;
  return *this;
}

Cells& Cells::SetNow(std::string_view column) {
  StartCell(text_, column) += kNowText;
  return *this;
}

bool Cells::Has(std::string_view column) const { return FindCell(text_, column) != kNullText; }

std::optional<std::string> Cells::Text(std::string_view column) const {
  const std::string_view value = FindCell(text_, column);
  if (value == kNullText) return std::nullopt;
  return Unescape(value);
}

std::optional<std::int64_t> Cells::Int(std::string_view column) const {
  const std::string_view value = FindCell(text_, column);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc() || end != value.data() + value.size()) return std::nullopt;
  return number;
}

bool Cells::Is(std::string_view column, std::string_view value) const {
  const std::string_view found = FindCell(text_, column);
  std::string scratch;
  return found != kNullText && Unescape(found, scratch) == value;
}

void Cells::ForEach(absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  std::string name;
  std::string value;
  for (std::string_view rest = text_; !rest.empty();) {
    const CellText cell = TakeCell(rest);
    if (cell.value != kNullText) visit(Unescape(cell.name, name), Unescape(cell.value, value));
  }
}

}  // namespace detsim::cassandra
