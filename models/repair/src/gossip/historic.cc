#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "detsim/repair/gossip.h"

namespace detsim::repair {
namespace {

constexpr std::string_view kNotAvailable = "Not available";

// The characters that a field may have: digits, `punctuation`, and perhaps letters.
struct Alphabet {
  enum Letters { kNone, kLowercase, kAll } letters;
  std::string_view punctuation;

  std::string_view PrefixOf(std::string_view text) const {
    return {text.begin(), std::ranges::find_if_not(text, [this](char c) {
              return absl::ascii_isdigit(c) || punctuation.find(c) != std::string_view::npos ||
                     (letters != kNone && absl::ascii_islower(c)) ||
                     (letters == kAll && absl::ascii_isupper(c));
            })};
  }
};

constexpr Alphabet kDigits{Alphabet::kNone, ""};
constexpr Alphabet kDecimal{Alphabet::kNone, "."};
constexpr Alphabet kScientific{Alphabet::kNone, ".eE"};
constexpr Alphabet kWord{Alphabet::kAll, "_"};
constexpr Alphabet kPlace{Alphabet::kAll, "-."};
constexpr Alphabet kUuid{Alphabet::kLowercase, "-"};

// The first value after `key`, anywhere in `piece`, or "".
std::string_view FirstMatch(std::string_view piece, std::string_view key, Alphabet alphabet,
                            bool versioned) {
  for (std::size_t at = piece.find(key); at != std::string_view::npos; at = piece.find(key)) {
    piece.remove_prefix(at + key.size());
    std::string_view rest = piece;
    if (versioned) {
      const std::size_t digits = kDigits.PrefixOf(rest).size();
      if (digits == 0 || !rest.substr(digits).starts_with(':')) continue;
      rest.remove_prefix(digits + 1);
    }
    if (const std::string_view value = alphabet.PrefixOf(rest); !value.empty()) return value;
  }
  return {};
}

std::string_view Field(std::string_view piece, std::string_view key, Alphabet alphabet) {
  const std::string_view value = FirstMatch(piece, key, alphabet, /*versioned=*/true);
  return value.empty() ? FirstMatch(piece, key, alphabet, /*versioned=*/false) : value;
}

std::string OrNotAvailable(std::string_view value) {
  return std::string(value.empty() ? kNotAvailable : value);
}

double OrZero(std::string_view value) {
  double number = 0;
  std::from_chars(value.begin(), value.end(), number);
  return number;
}

std::string_view LeadingDottedQuad(std::string_view line) {
  std::size_t length = 0;
  for (int part = 0; part < 4; ++part) {
    if (part > 0 && !line.substr(length++).starts_with('.')) return {};
    const std::size_t digits = kDigits.PrefixOf(line.substr(length)).size();
    if (digits == 0) return {};
    length += digits;
  }
  return line.substr(0, length);
}

std::string_view FirstAddress(std::string_view piece) {
  while (true) {
    if (const std::string_view quad = LeadingDottedQuad(piece); !quad.empty()) return quad;
    const std::size_t end = piece.find_first_of("\r\n");
    if (end == std::string_view::npos) return {};
    piece.remove_prefix(end + 1);
  }
}

HistoricEndpoint ReadPiece(std::string_view piece, const std::map<std::string, bool>& is_up) {
  const std::string address = OrNotAvailable(FirstAddress(piece));
  std::string status(Field(piece, "STATUS:", kWord));
  if (!status.empty()) {
    const auto found = is_up.find("/" + address);
    status += found == is_up.end() ? " - UNKNOWN" : (found->second ? " - UP" : " - DOWN");
  }
  return {.address = address,
          .dc = OrNotAvailable(Field(piece, "DC:", kPlace)),
          .rack = OrNotAvailable(Field(piece, "RACK:", kPlace)),
          .status = OrNotAvailable(status),
          .host_id = OrNotAvailable(Field(piece, "HOST_ID:", kUuid)),
          .release_version = OrNotAvailable(Field(piece, "RELEASE_VERSION:", kDecimal)),
          .tokens = OrNotAvailable(FirstMatch(piece, "TOKENS:", kDigits, /*versioned=*/false)),
          .severity = OrZero(Field(piece, "SEVERITY:", kDecimal)),
          .load = OrZero(Field(piece, "LOAD:", kScientific))};
}

std::size_t NextCut(std::string_view text, std::size_t from, SplitRule rule) {
  for (std::size_t at = text.find('/', from); at < text.size(); at = text.find('/', at + 1)) {
    const bool follows_name = at > 0 && (absl::ascii_isalnum(text[at - 1]) || text[at - 1] == ' ');
    if (rule == SplitRule::kEverySlash || !follows_name) return at;
  }
  return text.size();
}

}  // namespace

std::vector<HistoricEndpoint> ParseHistoricGossip(std::string_view text, SplitRule rule,
                                                  const std::map<std::string, bool>& is_up) {
  std::vector<HistoricEndpoint> endpoints;
  for (std::size_t cut = NextCut(text, 0, rule); cut < text.size();) {
    const std::size_t start = cut + 1;
    cut = NextCut(text, start, rule);
    endpoints.push_back(ReadPiece(text.substr(start, cut - start), is_up));
  }
  return endpoints;
}

}  // namespace detsim::repair
