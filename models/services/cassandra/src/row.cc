#include "detsim/cassandra/row.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/str_cat.h"
#include "cell_text.h"
#include "detsim/label.h"

namespace detsim::cassandra {
namespace {

std::string& StartCell(std::string& cells, std::string_view name) {
  constexpr std::size_t kUsualRowBytes = 110;
  if (cells.empty()) {
    cells.reserve(kUsualRowBytes);
  } else {
    cells += ' ';
  }
  AppendName(cells, name);
  return cells += '=';
}

// `cells` from the value on.
std::string_view FromValue(std::string_view cells, std::string_view name) {
  if (IsPlainName(name)) return FromValueOf(cells, name);
  std::string escaped;
  AppendName(escaped, name);
  return FromValueOf(cells, escaped);
}

std::string_view ValueText(std::string_view cells, std::string_view name) {
  std::string_view rest = FromValue(cells, name);
  return TakeUntil(rest, ' ');
}

}  // namespace

Token TokenOf(std::string_view partition) { return static_cast<Token>(ObjectNamed(partition)); }

std::string SortableKey(std::uint64_t number, int digits) {
  const absl::AlphaNum text(number);
  std::string key(std::max(0, digits - static_cast<int>(text.size())), '0');
  key.append(text.data(), text.size());
  return key;
}

Cells& Cells::Set(std::string_view name, std::string_view value) {
  AppendValue(StartCell(text_, name), value);
  return *this;
}

Cells& Cells::Set(std::string_view name, std::int64_t value) {
  const absl::AlphaNum digits(value);
  StartCell(text_, name).append(digits.data(), digits.size());
  return *this;
}

Cells& Cells::SetNull(std::string_view name) {
  StartCell(text_, name) += kNullText;
  return *this;
}

Cells& Cells::SetNow(std::string_view name) {
  StartCell(text_, name) += kNowText;
  return *this;
}

bool Cells::Has(std::string_view name) const {
  return !FromValue(text_, name).starts_with(kNullText);
}

std::optional<std::string> Cells::Text(std::string_view name) const {
  const std::string_view value = ValueText(text_, name);
  if (value == kNullText) return std::nullopt;
  return Unescape(value);
}

std::optional<std::int64_t> Cells::Int(std::string_view name) const {
  const std::string_view rest = FromValue(text_, name);
  const char* const last = rest.data() + rest.size();
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), last, number);
  if (error != std::errc() || (end != last && *end != ' ')) return std::nullopt;
  return number;
}

bool Cells::Is(std::string_view name, std::string_view value) const {
  const std::string_view text = ValueText(text_, name);
  if (std::ranges::find(text, '%') != text.end()) return Unescape(text) == value;
  return SameBytes(text, value) && text != kNullText;
}

void Cells::ForEach(absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  for (std::string_view rest = text_; !rest.empty();) {
    const CellText cell = TakeCell(rest);
    if (cell.value != kNullText) visit(Unescape(cell.name), Unescape(cell.value));
  }
}

}  // namespace detsim::cassandra
