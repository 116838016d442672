#include "explain/relevance.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "explain/phrases.h"

namespace detsim::explain {
namespace {

constexpr int kNamePoints = 16;  // For a name of the message that no other action has.
constexpr int kWordPoints = 6;
constexpr int kMaxCluePoints = 30;
constexpr int kObjectPoints = 12;
constexpr int kNearPoints = 24;  // Less 2 for each action in between.
constexpr int kPastPoints = 4;   // However far back.
constexpr std::size_t kMaxClues = 64;
constexpr std::size_t kStemLength = 4;

// Unlike a word of prose.
bool IsName(std::string_view term) {
  return term.size() > 1 && term.find_first_of("0123456789_-./") != std::string_view::npos;
}

// So that "dropped" meets "drops".
std::string StemOf(const std::string& term) {
  return IsName(term) ? term : term.substr(0, kStemLength);
}

bool IsFiller(std::string_view term) {
  constexpr std::array<std::string_view, 22> kFillers = {
      "after", "and", "are", "been", "being", "but",  "by",  "ended", "faults", "for",   "has",
      "have",  "in",  "is",  "its",  "of",    "that", "the", "to",    "was",    "while", "with"};
  return term.size() < 2 || std::ranges::binary_search(kFillers, term);
}

int PointsForSort(const Action& action) {
  switch (action.kind) {
    case Action::Kind::kMessage:
      return (action.writes ? 16 : 8) + (action.fate.empty() ? 0 : 8);
    case Action::Kind::kLog:
      return action.label == "debug" ? 12 : action.label == "info" ? 20 : 30;
    case Action::Kind::kDisk:
      return 12;
    case Action::Kind::kAccess:
      return action.writes ? 4 : 2;
    case Action::Kind::kTimeout:
      return 2;
    case Action::Kind::kTask:
      return -16;
    case Action::Kind::kNode:
      return 16;
  }
  return 0;
}

std::vector<int> DistancesFromFailure(const Timeline& run) {
  std::vector<int> distances(run.actions.size(), -1);
  std::deque<std::size_t> frontier;
  for (const std::size_t index : run.before_failure) {
    distances[index] = 0;
    frontier.push_back(index);
  }
  for (; !frontier.empty(); frontier.pop_front()) {
    for (const std::size_t earlier : run.actions[frontier.front()].after) {
      if (distances[earlier] >= 0) continue;
      distances[earlier] = distances[frontier.front()] + 1;
      frontier.push_back(earlier);
    }
  }
  return distances;
}

}  // namespace

Relevance::Relevance(const Timeline& here, const Timeline& twin, std::string_view failure_message)
    : distances_(DistancesFromFailure(here)) {
  std::map<std::string, std::size_t> uses;
  for (const std::string& term : TermsIn(WithoutTimes(failure_message))) {
    if (!IsFiller(term) && uses.size() < kMaxClues) uses[StemOf(term)] = 0;
  }
  absl::flat_hash_set<std::uint64_t> seen;
  for (const Timeline* run : {&here, &twin}) {
    for (const Action& action : run->actions) {
      if (!seen.insert(action.request ^ action.result).second) continue;
      for (const std::string& term : action.terms) {
        if (const auto clue = uses.find(StemOf(term)); clue != uses.end()) ++clue->second;
      }
    }
  }
  const auto scale = static_cast<int>(std::bit_width(seen.size()));
  for (const auto& [clue, count] : uses) {
    if (count == 0) continue;
    const auto rarity = static_cast<int>(std::bit_width(seen.size() / count));
    clues_[clue] = (IsName(clue) ? kNamePoints : kWordPoints) * rarity / scale;
  }

  // The objects in the failure: those just before it, and those whose writers name it best.
  int best = 0;
  for (const Action& action : here.actions)
    best = std::max(best, action.writes ? CluesIn(action) : 0);
  for (std::size_t i = 0; i < here.actions.size(); ++i) {
    const Action& action = here.actions[i];
    if ((distances_[i] >= 0 && distances_[i] <= 1) ||
        (action.writes && best >= kWordPoints && CluesIn(action) == best)) {
      objects_.insert(action.object);
    }
  }
  objects_.erase(0);
}

int Relevance::CluesIn(const Action& action) const {
  std::set<std::string> counted;
  int points = 0;
  for (const std::string& term : action.terms) {
    const auto clue = clues_.find(StemOf(term));
    if (clue != clues_.end() && counted.insert(clue->first).second) points += clue->second;
  }
  return points;
}

int Relevance::Of(const Action& action) const {
  return PointsForSort(action) + std::min(CluesIn(action), kMaxCluePoints) +
         (objects_.contains(action.object) ? kObjectPoints : 0);
}

bool Relevance::Touches(const Action& action) const {
  return objects_.contains(action.object) || CluesIn(action) >= kWordPoints;
}

int Relevance::Nearness(std::size_t index) const {
  return distances_[index] < 0 ? 0 : std::max(kPastPoints, kNearPoints - 2 * distances_[index]);
}

std::string_view Relevance::BestName(const Action& action) const {
  std::pair<int, std::string_view> best;
  for (const std::string& term : action.terms) {
    const auto clue = clues_.find(term);
    if (clue != clues_.end() && IsName(term)) best = std::max(best, {clue->second, clue->first});
  }
  return best.second;
}

bool Relevance::IsTelling(std::string_view word) const {
  return std::ranges::any_of(TermsIn(word), [&](const std::string& term) {
    return IsName(term) && clues_.contains(term);
  });
}

}  // namespace detsim::explain
