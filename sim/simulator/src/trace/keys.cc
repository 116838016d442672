#include "detsim/internal/keys.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "detsim/internal/trace.pb.h"
#include "detsim/internal/trace/names.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::internal {
namespace {

// By Verb. A spawn has no prefix.
constexpr std::array<std::string_view, 9> kVerbNames = {
    "", "send", "reply", "wait", "pass", "choose", "draw", "disk", "milestone"};

absl::Status MalformedKey(std::string_view text, std::string_view why) {
  return absl::InvalidArgumentError(Concat("'", AsUtf8(text), "' ", why));
}

template <class Number>
bool ParseWholeNumber(std::string_view text, Number& number, int base) {
  const char* const first = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(first, first + text.size(), number, base);
  return error == std::errc() && end == first + text.size();
}

}  // namespace

absl::StatusOr<std::uint64_t> ParseSite(std::string_view text) {
  std::string_view escaped = text;
  auto verb = Verb::kSpawn;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    const auto* found = std::ranges::find(kVerbNames, text.substr(0, colon));
    if (found == kVerbNames.end()) return MalformedKey(text, "has an unknown word before its ':'");
    verb = static_cast<Verb>(found - kVerbNames.begin());
    escaped.remove_prefix(colon + 1);
  }
  std::string label;
  for (std::size_t i = 0; i < escaped.size(); ++i) {
    auto byte = static_cast<unsigned char>(escaped[i]);
    if (byte == '%') {
      if (i + 2 >= escaped.size() || !ParseWholeNumber(escaped.substr(i + 1, 2), byte, 16)) {
        return MalformedKey(text, "has a '%' without two hex digits");
      }
      i += 2;
    }
    label += static_cast<char>(byte);
  }
  return SiteOf(verb, HashName(label));
}

std::string SiteText(Verb verb, std::string_view label) {
  std::string text(kVerbNames[static_cast<std::size_t>(verb)]);
  if (verb != Verb::kSpawn) text += ':';
  while (!label.empty()) {
    const auto byte = static_cast<unsigned char>(label[0]);
    const bool special = byte < ' ' || std::string_view("%/#:\x7f").find(label[0]) != label.npos;
    const std::size_t length = special ? 0 : Utf8Length(label);
    if (length == 0) text += Concat("%", absl::Hex(byte, absl::kZeroPad2));
    text += label.substr(0, length);
    label.remove_prefix(length == 0 ? 1 : length);
  }
  return text;
}

absl::StatusOr<std::uint64_t> ParseTaskPath(std::string_view path) {
  if (path.empty()) return absl::InvalidArgumentError("the task is missing");
  for (std::uint64_t key = 0;;) {
    const std::size_t slash = path.find('/');
    const std::string_view part = path.substr(0, slash);
    const std::size_t mark = part.find('#');
    std::uint32_t occurrence = 1;
    if (mark != std::string_view::npos &&
        (!ParseWholeNumber(part.substr(mark + 1), occurrence, 10) || occurrence == 0)) {
      return MalformedKey(part, "needs a number from 1 after its '#'");
    }
    DETSIM_ASSIGN_OR_RETURN(const std::uint64_t site, ParseSite(part.substr(0, mark)));
    key = KeyOf(key, site, occurrence);
    if (slash == std::string_view::npos) return key;
    path.remove_prefix(slash + 1);
  }
}

absl::StatusOr<std::uint64_t> ParseKey(const proto::Deviation& deviation) {
  DETSIM_ASSIGN_OR_RETURN(const std::uint64_t task, ParseTaskPath(deviation.task()));
  if (deviation.site().empty()) return absl::InvalidArgumentError("the site is missing");
  DETSIM_ASSIGN_OR_RETURN(const std::uint64_t site, ParseSite(deviation.site()));
  if (deviation.occurrence() == 0) return absl::InvalidArgumentError("occurrences count from 1");
  return KeyOf(task, site, deviation.occurrence());
}

}  // namespace detsim::internal
