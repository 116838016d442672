#include "lines.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>
#include <string>

#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::repair {
namespace {

namespace utf = boost::locale::utf;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";
// The last is a no-break space, which is what text copied from a web page is indented with.
constexpr std::string_view kSpaces[] = {" ", "\t", "\xC2\xA0"};

// What is malformed becomes a byte that UTF-8 never has, to be reported with its line.
std::string Utf16ToUtf8(std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, 0);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto high = static_cast<unsigned char>(bytes[2 * i + (big_endian ? 0 : 1)]);
    const auto low = static_cast<unsigned char>(bytes[2 * i + (big_endian ? 1 : 0)]);
    units[i] = static_cast<char16_t>(high << 8 | low);
  }
  std::string text;
  for (auto next = units.cbegin(); next != units.cend();) {
    const utf::code_point point = utf::utf_traits<char16_t>::decode(next, units.cend());
    if (!utf::is_valid_codepoint(point)) return text + '\xFF';
    utf::utf_traits<char>::encode(point, std::back_inserter(text));
  }
  if (bytes.size() % 2 != 0) text += '\xFF';
  return text;
}

bool IsText(std::string_view line) {
  for (const char* next = line.begin(); next != line.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(next, line.end());
    if (point == 0 || !utf::is_valid_codepoint(point)) return false;
  }
  return true;
}

bool StripLeadingSpace(std::string_view& line) {
  for (const std::string_view space : kSpaces) {
    if (!line.starts_with(space)) continue;
    line.remove_prefix(space.size());
    return true;
  }
  return false;
}

bool StripTrailingSpace(std::string_view& line) {
  for (const std::string_view space : kSpaces) {
    if (!line.ends_with(space)) continue;
    line.remove_suffix(space.size());
    return true;
  }
  return false;
}

std::string_view TakeLine(std::string_view& rest) {
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  const std::string_view line(rest.begin(), std::ranges::find_if(rest, ends_line));
  rest.remove_prefix(line.size());
  if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  return line;
}

}  // namespace

absl::Status ForEachLine(std::string_view bytes,
                         absl::FunctionRef<absl::Status(const GossipLine&)> visit) {
  std::string converted;
  if (bytes.starts_with(kLittleEndianMark) || bytes.starts_with(kBigEndianMark)) {
    converted = Utf16ToUtf8(bytes, bytes.starts_with(kBigEndianMark));
    bytes = converted;
  }
  for (std::size_t number = 1; !bytes.empty(); ++number) {
    std::string_view line = TakeLine(bytes);
    if (!IsText(line)) return ErrorAtLine(number, "this is not text; save the file as UTF-8");
    // Files that were joined have a mark in the middle.
    while (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
    bool indented = false;
    while (StripLeadingSpace(line)) indented = true;
    while (StripTrailingSpace(line)) {
    }
    if (!line.empty()) DETSIM_RETURN_IF_ERROR(visit({number, indented, line}));
  }
  return absl::OkStatus();
}

absl::Status ErrorAtLine(std::size_t number, std::string_view cause) {
  return absl::InvalidArgumentError(Concat("line ", number, ": ", cause));
}

}  // namespace detsim::repair
