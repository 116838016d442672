#include "explain/alignment.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "detsim/internal/hash.h"
#include "detsim/text.h"
#include "explain/phrases.h"

namespace detsim::explain {
namespace {

constexpr std::size_t kMaxCandidates = 16;  // For each counterpart, and for each swap.
constexpr std::size_t kRoutineCount = 3;
constexpr int kMinLikeness = 60;

bool IsSameSort(const Action& a, const Action& b) {
  return a.kind == b.kind && a.label == b.label && a.node == b.node && a.peer == b.peer;
}

// Whether it is the same operation, if with other values.
bool Corresponds(const Action& a, const Action& b) {
  if (!IsSameSort(a, b)) return false;
  if (a.kind == Action::Kind::kLog && a.place != b.place) return false;
  return a.request == b.request ||
         (a.key == b.key && WithoutTimesOrIds(a.text) == WithoutTimesOrIds(b.text)) ||
         (a.object == b.object && Likeness(TermsIn(WithoutTimesOrIds(a.text)),
                                           TermsIn(WithoutTimesOrIds(b.text))) >= kMinLikeness);
}

bool Conflict(const Action& a, const Action& b) {
  return (a.writes || b.writes) && (a.task_key != b.task_key || a.is_late || b.is_late ||
                                    (a.kind == Action::Kind::kMessage && a.answer.empty()));
}

// The indexes of the actions that reached each object, in the order in which they did.
std::map<std::uint64_t, std::vector<std::size_t>> ByObject(const std::vector<Action>& actions) {
  std::map<std::uint64_t, std::vector<std::size_t>> by_object;
  for (std::size_t i = 0; i < actions.size(); ++i) {
    if (actions[i].object != 0 && actions[i].effect != kNoAction)
      by_object[actions[i].object].push_back(i);
  }
  for (auto& [object, indexes] : by_object) {
    std::ranges::sort(indexes, {}, [&](std::size_t i) { return actions[i].effect; });
  }
  return by_object;
}

}  // namespace

std::uint64_t GistOf(const Action& action) { return internal::Mix(action.request, action.result); }

bool Alike(const Action& here, const Action& twin) {
  return here.request == twin.request &&
         (here.result == twin.result || (here.cut_short && twin.fate.empty()) ||
          (twin.cut_short && here.fate.empty()));
}

Alignment::Alignment(const Timeline& here, const Timeline& twin)
    : ours_(here.actions),
      theirs_(twin.actions),
      in_twin_(ours_.size(), kNoAction),
      here_(theirs_.size(), kNoAction) {
  for (const Action& action : ours_) ++counts_here_[GistOf(action)];
  for (const Action& action : theirs_) ++counts_in_twin_[GistOf(action)];

  // From the surest evidence to the weakest. Keys drift when a task retries or polls once more.
  const auto key = [](const Action& action) { return action.key; };
  const auto request = [](const Action& action) { return action.request; };
  const auto site = [](const Action& action) {
    return internal::HashName(Concat(action.node, "\n", action.task, "\n", action.label));
  };
  Pair(key, Alike);
  Pair(key, [&](const Action& a, const Action& b) {
    return a.request == b.request && !IsRoutine(a) && !IsRoutine(b);
  });
  Pair(GistOf, Alike);
  Pair(key, Corresponds);
  Pair(request, Corresponds);
  Pair(site, Corresponds);

  for (std::size_t i = 0; i < theirs_.size(); ++i) {
    // A counterpart that was found by its words alone may lie anywhere in the run.
    const bool is_sure = here_[i] != kNoAction && ours_[here_[i]].key == theirs_[i].key;
    std::size_t anchor = is_sure ? here_[i] : kNoAction;
    for (const std::size_t earlier : theirs_[i].after) {
      if (is_sure || earlier >= i || anchors_[earlier] == kNoAction) continue;
      anchor = anchor == kNoAction ? anchors_[earlier] : std::max(anchor, anchors_[earlier]);
    }
    anchors_.push_back(anchor);
  }
}

template <class Bucket, class Fits>
void Alignment::Pair(Bucket bucket, Fits fits) {
  absl::flat_hash_map<std::uint64_t, std::deque<std::size_t>> singles;
  for (std::size_t j = 0; j < theirs_.size(); ++j) {
    if (here_[j] == kNoAction) singles[bucket(theirs_[j])].push_back(j);
  }
  for (std::size_t i = 0; i < ours_.size(); ++i) {
    const auto found = in_twin_[i] == kNoAction ? singles.find(bucket(ours_[i])) : singles.end();
    if (found == singles.end()) continue;
    std::deque<std::size_t>& candidates = found->second;
    const auto end = candidates.begin() +
                     static_cast<std::ptrdiff_t>(std::min(candidates.size(), kMaxCandidates));
    const auto match = std::find_if(candidates.begin(), end,
                                    [&](std::size_t j) { return fits(ours_[i], theirs_[j]); });
    if (match == end) continue;
    in_twin_[i] = *match;
    here_[*match] = i;
    candidates.erase(match);
  }
}

std::size_t Alignment::CountHere(const Action& action) const {
  const auto found = counts_here_.find(GistOf(action));
  return found != counts_here_.end() ? found->second : 0;
}

std::size_t Alignment::CountInTwin(const Action& action) const {
  const auto found = counts_in_twin_.find(GistOf(action));
  return found != counts_in_twin_.end() ? found->second : 0;
}

bool Alignment::IsRoutine(const Action& action) const {
  const std::size_t here = CountHere(action);
  const std::size_t in_twin = CountInTwin(action);
  // A second write is news where a second look is not.
  const bool acts =
      action.writes || action.kind == Action::Kind::kLog || action.kind == Action::Kind::kNode;
  return std::min(here, in_twin) >= (acts ? kRoutineCount : 1) &&
         std::max(here, in_twin) >= kRoutineCount;
}

std::vector<Swap> Alignment::Swaps() const {
  std::vector<Swap> swaps;
  for (auto& [object, indexes] : ByObject(ours_)) {
    std::erase_if(indexes, [&](std::size_t i) {
      if (in_twin_[i] == kNoAction || theirs_[in_twin_[i]].effect == kNoAction) return true;
      // Of several that are alike, any may have been paired with any.
      return ours_[i].key != theirs_[in_twin_[i]].key &&
             (CountHere(ours_[i]) > 1 || CountInTwin(ours_[i]) != 1);
    });
    for (std::size_t b = 0; b < indexes.size(); ++b) {
      const std::size_t second = indexes[b];
      for (std::size_t a = b - std::min(b, kMaxCandidates); a < b; ++a) {
        const std::size_t first = indexes[a];
        if (theirs_[in_twin_[first]].effect > theirs_[in_twin_[second]].effect &&
            Conflict(ours_[first], ours_[second]) &&
            ours_[first].request != ours_[second].request) {
          swaps.push_back({first, second, in_twin_[second]});
        }
      }
    }
  }
  AddSwapsWithMissing(swaps);
  AddSwapsWithScans(swaps);
  return swaps;
}

// A scan names no one object. If it saw something else, the write to blame is one that changed
// places with it, and has the most words in common with the change.
void Alignment::AddSwapsWithScans(std::vector<Swap>& swaps) const {
  constexpr std::size_t kReach = 64;
  const auto is_paired = [&](std::size_t i) {
    return in_twin_[i] != kNoAction && ours_[i].effect != kNoAction &&
           theirs_[in_twin_[i]].effect != kNoAction;
  };
  for (std::size_t scan = 0; scan < ours_.size(); ++scan) {
    const Action& read = ours_[scan];
    if (read.writes || read.answer.empty() || !is_paired(scan) ||
        Alike(read, theirs_[in_twin_[scan]]))
      continue;
    const std::vector<std::string> change =
        TermsOfOneOnly(read.answer, theirs_[in_twin_[scan]].answer);
    std::size_t blamed = kNoAction;
    std::ptrdiff_t most = 0;
    for (std::size_t i = scan - std::min(scan, kReach); i < std::min(scan + kReach, ours_.size());
         ++i) {
      const Action& write = ours_[i];
      if (!write.writes || write.peer != read.peer || !is_paired(i) ||
          (write.effect < read.effect) ==
              (theirs_[in_twin_[i]].effect < theirs_[in_twin_[scan]].effect)) {
        continue;
      }
      const auto shared = std::ranges::count_if(change, [&](const std::string& term) {
        return std::ranges::binary_search(write.terms, term);
      });
      if (shared > std::exchange(most, std::max(most, shared))) blamed = i;
    }
    if (blamed == kNoAction || ours_[blamed].object == read.object) continue;
    const auto [first, second] =
        read.effect < ours_[blamed].effect ? std::pair(scan, blamed) : std::pair(blamed, scan);
    swaps.push_back({first, second, in_twin_[second]});
  }
}

// A thread that was overtaken may not have got to its access at all when the run fails.
void Alignment::AddSwapsWithMissing(std::vector<Swap>& swaps) const {
  for (const auto& [object, indexes] : ByObject(theirs_)) {
    for (std::size_t b = 0; b < indexes.size(); ++b) {
      const Action& later = theirs_[indexes[b]];
      if (later.kind != Action::Kind::kAccess || here_[indexes[b]] == kNoAction) continue;
      for (std::size_t a = b - std::min(b, kMaxCandidates); a < b; ++a) {
        if (here_[indexes[a]] == kNoAction && Conflict(theirs_[indexes[a]], later)) {
          swaps.push_back({here_[indexes[b]], kNoAction, indexes[a]});
        }
      }
    }
  }
}

}  // namespace detsim::explain
