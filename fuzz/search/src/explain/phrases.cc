#include "explain/phrases.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "detsim/internal/tasks/clock.h"
#include "detsim/text.h"

namespace detsim::explain {
namespace {

constexpr std::size_t kMinIdDigits = 9;
constexpr std::size_t kMaxWordBytes = 72;
constexpr std::size_t kMaxWordsCompared = 400;

std::size_t SpanOf(std::string_view text, std::string_view characters) {
  return std::min(text.find_first_not_of(characters), text.size());
}

// Copies `text`. At each number, `rewrite` may consume some of the rest and give a replacement.
template <class Rewrite>
std::string RewriteNumbers(std::string_view text, Rewrite rewrite) {
  std::string result;
  while (!text.empty()) {
    const std::size_t digits = SpanOf(text, "0123456789");
    const std::size_t before = text.size();
    if (digits > 0) result += rewrite(text, digits, result.empty() ? ' ' : result.back());
    if (text.size() != before) continue;
    result += text.substr(0, std::max<std::size_t>(digits, 1));
    text.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return result;
}

// Of a date such as "2024-01-01T00:02:01.5" at the start of `text`, or 0.
std::size_t DateLength(std::string_view text, std::size_t digits) {
  if (!text.starts_with("2024") && !text.starts_with("2023")) return 0;
  const std::size_t length = SpanOf(text, "0123456789-T:.");
  return digits == 4 && length >= sizeof "YYYY-MM-DD" - 1 ? length : 0;
}

// Of a duration such as "1.5ms" or "2m30s", or of a time of day, at the start of `text`, or 0.
std::size_t DurationLength(std::string_view text) {
  if (text.size() >= 8 && text[2] == ':' && text[5] == ':') return SpanOf(text, "0123456789:.");
  const std::size_t length = SpanOf(text, "0123456789.hmnsu");
  const std::string_view word = text.substr(0, text.substr(0, length).find_last_not_of('.') + 1);
  const bool has_unit = word.ends_with('s') || word.ends_with('m') || word.ends_with('h');
  return has_unit && (length == text.size() || !absl::ascii_isalnum(text[length])) ? word.size()
                                                                                   : 0;
}

// Each keeps the space before it, so that they join up to the text.
std::vector<std::string_view> WordsOf(std::string_view text) {
  std::vector<std::string_view> words;
  std::size_t start = 0;
  for (std::size_t i = 1; i <= text.size(); ++i) {
    // A short list is one word.
    const std::size_t close =
        text[i - 1] == '[' ? text.substr(i, kMaxWordBytes / 2).find(']') : text.npos;
    if (close != text.npos) i += close + 1;
    const bool ends = i == text.size() || (text[i] == ' ' && text[i - 1] != ':') ||
                      (text[i - 1] == '{' && text[i] != ' ') ||
                      (text[i] == '}' && text[i - 1] != ' ');
    if (!ends) continue;
    words.push_back(text.substr(start, i - start));
    start = i;
  }
  return words;
}

std::string Cut(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0) == 0x80) --most;
  return Concat(text.substr(0, most), "...");
}

struct Piece {
  enum Worth { kNoise, kOrdinary, kLeading, kTelling, kChange };
  std::string text;
  Worth worth;
};

Piece PieceOf(std::string_view word, std::size_t position, IsTelling is_telling) {
  constexpr std::size_t kLeadingWords = 4;
  Piece::Worth worth = position < kLeadingWords ? Piece::kLeading : Piece::kOrdinary;
  const bool is_mostly_id = 3 * WithoutTimesOrIds(word).size() < 2 * WithoutTimes(word).size();
  if (is_mostly_id || word.size() > 2 * kMaxWordBytes || word.find("\\0") != word.npos) {
    worth = Piece::kNoise;
  } else if (is_telling(word)) {
    worth = Piece::kTelling;
  }
  return {Cut(word, kMaxWordBytes), worth};
}

std::string JoinWithin(const std::vector<Piece>& pieces, std::size_t width) {
  std::vector<std::size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-pieces[i].worth, i); });
  std::vector<bool> kept(pieces.size());
  std::size_t used = 0;
  for (const std::size_t i : order) {
    if (used > 0 && used + pieces[i].text.size() > width) break;
    used += pieces[i].text.size();
    kept[i] = true;
  }
  if (!pieces.empty()) {
    kept.front() = true;
    if (pieces.back().text == "}") kept.back() = true;
  }
  std::string text;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (kept[i]) {
      text += pieces[i].text;
    } else if (kept[i - 1]) {
      text += text.ends_with('{') ? "..." : " ...";
    }
  }
  return text;
}

std::string_view Joined(std::span<const std::string_view> words) {
  if (words.empty()) return {};
  std::string_view text(words.front().begin(), words.back().end());
  return text.substr(SpanOf(text, " "));
}

// Words that stand in one text where others stand in the other. Either may be none.
Piece ChangeOf(std::span<const std::string_view> here, std::span<const std::string_view> twin,
               IsTelling is_telling) {
  constexpr std::size_t kWidth = 100;
  const char* space = (here.empty() ? twin : here).front().starts_with(' ') ? " " : "";
  std::string_view ours = Joined(here);
  std::string_view theirs = Joined(twin);
  if (SpanOf(ours, " {}") == ours.size() && SpanOf(theirs, " {}") == theirs.size()) {
    return {here.empty() ? "" : Concat(space, ours), Piece::kNoise};
  }
  std::string_view name;
  if (!here.empty() && !twin.empty()) {
    name = {ours.begin(), std::ranges::mismatch(ours, theirs).in1};
    name = name.substr(0, name.find_last_of(" =") + 1);
    ours.remove_prefix(name.size());
    theirs.remove_prefix(name.size());
  }
  // A string's closing quote is no part of its last word.
  const bool closes = ours.ends_with('"') && theirs.ends_with('"') &&
                      std::ranges::count(ours, '"') == 1 && std::ranges::count(theirs, '"') == 1;
  ours.remove_suffix(closes ? 1 : 0);
  theirs.remove_suffix(closes ? 1 : 0);
  const auto brief = [&](std::string_view text) { return Shortened(text, kWidth, is_telling); };
  std::string change = Concat(brief(ours), " | twin: ", brief(theirs));
  if (here.empty()) change = "twin also: " + brief(theirs);
  if (twin.empty()) change = "not in twin: " + brief(ours);
  const bool only_ids = WithoutTimesOrIds(ours) == WithoutTimesOrIds(theirs) &&
                        WithoutTimes(ours) != WithoutTimes(theirs);
  return {Concat(space, name, "[", change, closes ? "]\"" : "]"),
          only_ids && !is_telling(ours) ? Piece::kNoise : Piece::kChange};
}

// The positions of a longest common subsequence, and then the two sizes.
std::vector<std::pair<std::size_t, std::size_t>> CommonWords(const std::vector<std::string>& a,
                                                             const std::vector<std::string>& b) {
  const std::size_t rows = std::min(a.size(), kMaxWordsCompared);
  const std::size_t columns = std::min(b.size(), kMaxWordsCompared);
  std::vector<std::vector<int>> longest(rows + 1, std::vector<int>(columns + 1));
  for (std::size_t i = rows; i-- > 0;) {
    for (std::size_t j = columns; j-- > 0;) {
      longest[i][j] =
          a[i] == b[j] ? longest[i + 1][j + 1] + 1 : std::max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  std::vector<std::pair<std::size_t, std::size_t>> common;
  for (std::size_t i = 0, j = 0; i < rows && j < columns;) {
    if (a[i] == b[j]) {
      common.emplace_back(i++, j++);
    } else {
      ++(longest[i + 1][j] >= longest[i][j + 1] ? i : j);
    }
  }
  common.emplace_back(a.size(), b.size());
  return common;
}

}  // namespace

std::string WithRunTimes(std::string_view text) {
  constexpr std::int64_t kDay = 86'400'000;  // All in milliseconds.
  constexpr std::int64_t kStart =
      internal::kStartOfRun.time_since_epoch() / std::chrono::milliseconds(1);
  return RewriteNumbers(text, [](std::string_view& rest, std::size_t digits, char) -> std::string {
    if (digits < 10 || digits > 19 || digits % 3 != 1) return "";
    std::int64_t millis = 0;
    const std::string first = Concat(rest.substr(0, digits), "000").substr(0, 13);
    if (!absl::SimpleAtoi(first, &millis)) return "";
    millis -= kStart;
    if (millis < -30 * kDay || millis > 400 * kDay) return "";
    rest.remove_prefix(digits);
    return Concat(millis < 0 ? "@-" : "@", std::abs(millis) / 1000, ".",
                  absl::Dec(std::abs(millis) % 1000, absl::kZeroPad3), "s");
  });
}

std::string WithoutTimes(std::string_view text) {
  const std::string blanked =
      RewriteNumbers(text, [](std::string_view& rest, std::size_t digits, char before) {
        std::size_t length = DateLength(rest, digits);
        if (length == 0 && !absl::ascii_isalpha(before)) length = DurationLength(rest);
        rest.remove_prefix(length);
        return length == 0 ? "" : "#";
      });
  return absl::StrReplaceAll(blanked, {{"@-#", "@#"}});
}

std::string WithoutTimesOrIds(std::string_view text) {
  return RewriteNumbers(WithoutTimes(text), [](std::string_view& rest, std::size_t digits, char) {
    if (digits < kMinIdDigits) return "";
    rest.remove_prefix(digits);
    return "#";
  });
}

std::vector<std::string> TermsIn(std::string_view text) {
  std::vector<std::string> terms;
  const std::string lower = absl::AsciiStrToLower(std::string(text));
  absl::string_view before;
  for (absl::string_view name :
       absl::StrSplit(lower, absl::ByAnyChar(" \t\n\"'`{}()[]<>=|;!?*\\"), absl::SkipEmpty())) {
    name = name.substr(0, name.find_last_not_of(".,:") + 1);
    if (name.empty()) continue;
    terms.emplace_back(name);
    const bool is_number = std::ranges::all_of(name, absl::ascii_isdigit);
    if (is_number && !before.empty() && absl::ascii_isalpha(before.back()))
      terms.push_back(Concat(before, "-", name));
    before = name;
    for (const absl::string_view part :
         absl::StrSplit(name, absl::ByAnyChar("./,:"), absl::SkipEmpty())) {
      if (part.size() != name.size()) terms.emplace_back(part);
    }
  }
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  return terms;
}

std::vector<std::string> TermsOfOneOnly(std::string_view a, std::string_view b) {
  std::vector<std::string> terms;
  std::ranges::set_symmetric_difference(TermsIn(WithoutTimesOrIds(a)),
                                        TermsIn(WithoutTimesOrIds(b)), std::back_inserter(terms));
  return terms;
}

int Likeness(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  if (a.empty() && b.empty()) return 100;
  std::vector<std::string_view> shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return static_cast<int>(200 * shared.size() / (a.size() + b.size()));
}

std::string Shortened(std::string_view text, std::size_t width, IsTelling is_telling) {
  if (text.size() <= width) return std::string(text);
  std::vector<Piece> pieces;
  for (const std::string_view word : WordsOf(text)) {
    pieces.push_back(PieceOf(word, pieces.size(), is_telling));
  }
  return JoinWithin(pieces, width);
}

std::string Contrasted(std::string_view here, std::string_view twin, bool times_matter,
                       std::size_t width, IsTelling is_telling) {
  const std::vector<std::string_view> ours = WordsOf(here);
  const std::vector<std::string_view> theirs = WordsOf(twin);
  // Such as an error and a reply.
  if (!ours.empty() && !theirs.empty() && ours[0] != theirs[0] &&
      (ours[0].ends_with('{') || theirs[0].ends_with('{'))) {
    return ChangeOf(ours, theirs, is_telling).text;
  }
  const auto comparable = [times_matter](const std::vector<std::string_view>& words) {
    std::vector<std::string> forms;
    forms.reserve(words.size());
    for (const std::string_view word : words) {
      forms.push_back(times_matter ? std::string(word) : WithoutTimes(word));
      std::erase_if(forms.back(), [](char c) { return c == ' ' || c == '"'; });
    }
    return forms;
  };
  std::vector<Piece> pieces;
  std::size_t i = 0;
  std::size_t j = 0;
  for (const auto& [next_i, next_j] : CommonWords(comparable(ours), comparable(theirs))) {
    const auto gone = std::span(ours).subspan(i, next_i - i);
    const auto come = std::span(theirs).subspan(j, next_j - j);
    // The word before a change often names its row.
    if (!pieces.empty() && !(gone.empty() && come.empty()))
      pieces.back().worth = std::max(pieces.back().worth, Piece::kLeading);
    if (gone.size() == come.size() && gone.size() <= 3) {
      for (std::size_t k = 0; k < gone.size(); ++k) {
        pieces.push_back(ChangeOf(gone.subspan(k, 1), come.subspan(k, 1), is_telling));
      }
    } else {
      pieces.push_back(ChangeOf(gone, come, is_telling));
    }
    if (next_i < ours.size()) pieces.push_back(PieceOf(ours[next_i], next_i, is_telling));
    i = next_i + 1;
    j = next_j + 1;
  }
  return JoinWithin(pieces, width);
}

}  // namespace detsim::explain
