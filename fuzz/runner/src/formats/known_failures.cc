#include "detsim/internal/formats/known_failures.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/utf8.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// A line may give the place by its absolute path, in any checkout.
bool IsSamePlace(std::string_view listed, std::string_view place) {
  return listed == place || (listed.starts_with('/') && listed.ends_with(Concat("/", place)));
}

}  // namespace

absl::Status ReadKnownFailures(const std::string& path, proto::SweepSettings& settings) {
  DETSIM_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    words.erase(std::ranges::find_if(words, [](const auto& word) { return word.front() == '#'; }),
                words.end());
    if (!words.empty()) settings.add_known(internal::AsUtf8(absl::StrJoin(words, " ")));
  }
  return absl::OkStatus();
}

bool IsKnown(const proto::Failure& failure, const std::set<std::string>& lines) {
  const auto lists = [&](std::string_view place) {
    const std::string start = failure.invariant() + " ";
    for (auto line = lines.lower_bound(start); line != lines.end() && line->starts_with(start);
         ++line) {
      const std::string_view listed = std::string_view(*line).substr(start.size());
      if (IsSamePlace(listed, place)) return true;
      if (listed.starts_with('(') && listed.ends_with(')') &&
          IsSamePlace(listed.substr(1, listed.size() - 2), place))
        return true;
    }
    return false;
  };
  const std::string_view place = failure.place();
  // Without a bound on stuck waits, such a run would go on to the limit of steps.
  if (failure.invariant() == "stuck-wait" && lines.contains("step-limit")) return true;
  // The place of a wait alone stands for all the ways to it.
  return lines.contains(failure.invariant()) || lists(place) ||
         lists(place.substr(0, place.find(" via ")));
}

}  // namespace detsim::runner
