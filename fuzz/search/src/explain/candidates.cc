#include "explain/candidates.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "detsim/internal/decider.h"
#include "detsim/internal/hash.h"
#include "detsim/text.h"
#include "explain/phrases.h"

namespace detsim::explain {
namespace {

using internal::Mix;
using proto::Difference;

// Added to an action's relevance.
constexpr int kFirstPoints = 24;  // It is where the two runs first part.
constexpr int kForkPoints = 12;   // It is where its task's two courses part.
constexpr int kChangePoints = 8;  // Other values say more than a presence or an absence.
constexpr int kSwapPoints = 12;
constexpr int kEarlyEndPoints = 36;  // A task returned that lives on in the twin.
constexpr int kRoutinePoints = -40;
constexpr int kPollPoints = -20;  // Only this run does it again and again, to no effect.
constexpr int kPlumbingPoints = -40;
constexpr int kRepeatPoints = -8;       // The other run does the same, if less often.
constexpr int kTrivialPoints = -20;     // Only times or ids differ.
constexpr int kSameSortPoints = -16;    // For each of its sort that is picked already.
constexpr int kSameTaskPoints = -2;     // Likewise.
constexpr int kSameActionPoints = -24;  // For each pick that tells of it already.
constexpr int kMustPickPoints = 1000;
constexpr int kMinPoints = 10;
constexpr std::size_t kMinPicks = 3;
constexpr std::size_t kMaxShortlist = 2000;

std::uint64_t SortOf(const Comparison& runs, const Candidate& candidate) {
  const Action& action = ActionOf(runs, candidate);
  const bool is_log = action.kind == Action::Kind::kLog;
  // What names the failure says something that its like do not.
  const std::string_view name = runs.relevance.BestName(action);
  const bool is_swap = candidate.kind == Difference::OTHER_ORDER;
  return internal::HashName(
      Concat(candidate.kind, name, is_log ? action.place : action.label,
             is_swap ? runs.twin.actions[candidate.swap.second_in_twin].label : ""));
}

class CandidateFinder {
 public:
  explicit CandidateFinder(const Comparison& runs) : runs_(runs) {
    for (std::size_t i = 0; i < ours_.size(); ++i) {
      const std::size_t j = alignment_.InTwin(i);
      tasks_here_.insert(ours_[i].task_key);
      if (j == kNoAction) {
        if (!alignment_.IsRoutine(ours_[i])) straying_tasks_.insert(ours_[i].task_key);
      } else if (!alignment_.IsRoutine(ours_[i])) {
        twin_frontier_ = std::max(twin_frontier_, j);
      }
    }
    for (const Action& action : theirs_) tasks_in_twin_.insert(action.task_key);
  }

  std::vector<Candidate> Find() && {
    for (std::size_t i = 0; i < ours_.size(); ++i) {
      alignment_.InTwin(i) == kNoAction ? AddOnlyHere(i) : AddIfChanged(i);
    }
    for (std::size_t j = 0; j < theirs_.size(); ++j) {
      if (alignment_.Here(j) == kNoAction) AddOnlyInTwin(j);
    }
    for (const Swap& swap : alignment_.Swaps()) AddSwap(swap);
    RewardFirst();
    if (runs_.here.stuck) AddStandstill();
    if (!runs_.here.stuck && !found_.empty()) AddLastWrite();
    for (Candidate& each : found_) each.sort = SortOf(runs_, each);
    return std::move(found_);
  }

 private:
  // Folds it into an earlier one with the same `gist`, keeping the better of the two.
  void Add(Candidate candidate, std::uint64_t gist) {
    if (IsPlumbing(runs_, ActionOf(runs_, candidate))) candidate.score += kPlumbingPoints;
    const auto [entry, is_new] = by_gist_.try_emplace(Mix(gist, candidate.kind), found_.size());
    if (is_new) return found_.push_back(candidate);
    Candidate& kept = found_[entry->second];
    candidate.count = ++kept.count;
    if (candidate.score > kept.score) kept = candidate;
  }

  bool IsAlikeHere(std::size_t i) const {
    return alignment_.InTwin(i) != kNoAction && Alike(ours_[i], theirs_[alignment_.InTwin(i)]);
  }

  int PointsHere(std::size_t i) const {
    const std::size_t previous = ours_[i].previous;
    const bool forks = previous != kNoAction && IsAlikeHere(previous);
    return runs_.relevance.Of(ours_[i]) + runs_.relevance.Nearness(i) + (forks ? kForkPoints : 0);
  }

  void AddOnlyHere(std::size_t i) {
    const Action& action = ours_[i];
    if (alignment_.IsRoutine(action) && runs_.relevance.Nearness(i) == 0) return;
    if (runs_.options.twin_is_cut && !theirs_.empty() && action.step >= theirs_.back().step) return;
    int score = PointsHere(i);
    if (alignment_.CountInTwin(action) > 0)
      score += alignment_.IsRoutine(action) ? kRoutinePoints : kRepeatPoints;
    if (!action.writes && action.kind != Action::Kind::kLog && alignment_.CountHere(action) > 2)
      score += kPollPoints;
    if (action.label == "returns" && tasks_in_twin_.contains(action.task_key) &&
        action.time_ns < runs_.twin.end_ns) {
      score += kEarlyEndPoints;
    }
    const auto kind = runs_.has_twin ? Difference::ONLY_HERE : Difference::LEADS_UP;
    Add({.kind = kind, .here = i, .score = score}, GistOf(action));
  }

  void AddIfChanged(std::size_t i) {
    const Action& ours = ours_[i];
    const Action& theirs = theirs_[alignment_.InTwin(i)];
    const bool other_times = runs_.options.times_matter &&
                             (ours.text != theirs.text || (ours.answer != theirs.answer &&
                                                           !ours.cut_short && !theirs.cut_short));
    if (Alike(ours, theirs) && !other_times) return;
    // A trace has only the sizes and offsets of writes to a disk, and those say little.
    int score = PointsHere(i) + (ours.kind == Action::Kind::kDisk ? kTrivialPoints : kChangePoints);
    if (ours.fate == theirs.fate && WithoutTimesOrIds(ours.text + ours.answer) ==
                                        WithoutTimesOrIds(theirs.text + theirs.answer)) {
      score += other_times ? kTrivialPoints / 2 : kTrivialPoints;
    } else if (alignment_.IsRoutine(ours) && alignment_.IsRoutine(theirs)) {
      score += kRoutinePoints;
    }
    Add({.kind = Difference::OTHER_VALUES,
         .here = i,
         .twin = alignment_.InTwin(i),
         .score = score,
         .change = internal::HashName(absl::StrJoin(
             TermsOfOneOnly(ours.text + ours.answer, theirs.text + theirs.answer), " "))},
        Mix(GistOf(ours), GistOf(theirs)));
  }

  void AddOnlyInTwin(std::size_t j) {
    const Action& action = theirs_[j];
    if (alignment_.IsRoutine(action)) return;
    if (j + 1 == theirs_.size() && action.kind == Action::Kind::kLog && action.label == "info")
      return;  // A farewell.
    if (runs_.options.here_is_cut && !ours_.empty() && action.step >= ours_.back().step) return;
    // The first few actions of a task that lives in both runs, after the last that they share.
    constexpr int kNearFork = 2;
    int since_fork = 0;
    for (std::size_t k = action.previous;
         k != kNoAction && alignment_.Here(k) == kNoAction && since_fork < kNearFork;
         k = theirs_[k].previous) {
      ++since_fork;
    }
    const bool forks = since_fork < kNearFork && tasks_here_.contains(action.task_key);
    // The twin goes on where the failing run was stopped, and that is no difference.
    const bool overdue = runs_.here.stuck || j < twin_frontier_ ||
                         (action.time_ns < runs_.here.end_ns && (action.time_ns > 0 || forks));
    if (!overdue && !(forks && straying_tasks_.contains(action.task_key))) return;
    int score = runs_.relevance.Of(action) + (forks ? kForkPoints >> since_fork : 0);
    if (alignment_.CountHere(action) > 0) score += kRepeatPoints;
    Add({.kind = Difference::ONLY_IN_TWIN, .twin = j, .score = score}, GistOf(action));
  }

  void AddSwap(const Swap& swap) {
    const Action& first = ours_[swap.first];
    const Action& second = theirs_[swap.second_in_twin];
    const bool missing = swap.second == kNoAction;
    int score = kSwapPoints + std::max(runs_.relevance.Of(first), runs_.relevance.Of(second)) +
                std::max(runs_.relevance.Nearness(swap.first),
                         missing ? 0 : runs_.relevance.Nearness(swap.second));
    if (first.kind == Action::Kind::kAccess) {
      score += kSwapPoints;
    } else {
      const auto unmoved_read = [&](std::size_t i) {
        return i != kNoAction && !ours_[i].writes && IsAlikeHere(i);
      };
      if (unmoved_read(swap.first) || unmoved_read(swap.second)) return;
      if (alignment_.IsRoutine(first) || alignment_.IsRoutine(second)) score += kRoutinePoints;
    }
    Add({.kind = Difference::OTHER_ORDER, .here = swap.first, .swap = swap, .score = score},
        Mix(first.request, second.request));
  }

  // The first that has anything to say.
  void RewardFirst() {
    Candidate* first = nullptr;
    for (Candidate& each : found_) {
      if (each.here == kNoAction || each.score < kMinPoints) continue;
      if (first == nullptr || each.here < first->here) first = &each;
    }
    if (first != nullptr) first->score += kFirstPoints;
  }

  // The write at which the run fails. The twin may have it too, at a time when it does no harm.
  void AddLastWrite() {
    if (runs_.here.before_failure.empty()) return;
    const std::size_t last = runs_.here.before_failure.back();
    const Action& action = ours_[last];
    if (action.kind != Action::Kind::kMessage || !action.writes) return;
    const auto found = std::ranges::find(found_, last, &Candidate::here);
    Candidate& candidate =
        found != found_.end()
            ? *found
            : found_.emplace_back(Candidate{.kind = Difference::LEADS_UP, .here = last});
    candidate.score += kMustPickPoints;
  }

  void AddStandstill() {
    // The step that was never taken is the twin's best, and of equals its first.
    Candidate* never = nullptr;
    for (Candidate& each : found_) {
      if (each.kind != Difference::ONLY_IN_TWIN) continue;
      const auto worth = [&](const Candidate& it) {
        const Action& action = theirs_[it.twin];
        return std::tuple(alignment_.CountHere(action) == 0, action.writes, it.score);
      };
      if (never == nullptr || worth(each) > worth(*never)) never = &each;
    }
    if (never != nullptr) {
      never->kind = Difference::NEVER_HERE;
      never->score += kMustPickPoints;
    }
    const std::size_t last = LastProgress();
    if (last == kNoAction) return;
    std::erase_if(found_, [&](const Candidate& each) {
      return each.here == last && each.twin == kNoAction && each.kind != Difference::OTHER_ORDER;
    });
    found_.push_back({.kind = Difference::LAST_PROGRESS, .here = last, .score = kMustPickPoints});
  }

  // The last thing that the run did for the first time. It prefers a write that bears on the
  // failure.
  std::size_t LastProgress() const {
    std::set<std::uint64_t> seen;
    std::size_t last = kNoAction;
    int best = 0;
    for (std::size_t i = 0; i < ours_.size(); ++i) {
      const Action& action = ours_[i];
      const std::uint64_t gist =
          internal::HashName(Concat(action.node, action.label, WithoutTimesOrIds(action.text)));
      if (!seen.insert(gist).second || action.kind == Action::Kind::kTimeout) continue;
      int worth = action.kind == Action::Kind::kTask || IsPlumbing(runs_, action) ? 0 : 1;
      if (worth > 0 && action.writes && action.effect != kNoAction)
        worth += runs_.relevance.Touches(action) ? 2 : 1;
      if (worth < best) continue;
      best = worth;
      last = i;
    }
    return last;
  }

  const Comparison& runs_;
  const Alignment& alignment_ = runs_.alignment;
  const std::vector<Action>& ours_ = runs_.here.actions;
  const std::vector<Action>& theirs_ = runs_.twin.actions;
  std::set<std::uint64_t> tasks_here_;
  std::set<std::uint64_t> tasks_in_twin_;
  std::set<std::uint64_t> straying_tasks_;  // Those that do something here alone.
  std::size_t twin_frontier_ = 0;           // The twin's last action that the failing run has too.
  std::vector<Candidate> found_;
  std::map<std::uint64_t, std::size_t> by_gist_;
};

// Whether they tell of one action.
bool Overlap(const Comparison& runs, const Candidate& a, const Candidate& b) {
  const auto twin_of = [](const Candidate& it) {
    return it.kind == Difference::OTHER_ORDER ? it.swap.second_in_twin : it.twin;
  };
  // A relay passes on the answer that it got.
  const Action& one = ActionOf(runs, a);
  const Action& other = ActionOf(runs, b);
  if (a.kind == b.kind && !one.writes && one.peer == other.node && !one.answer.empty() &&
      one.answer == other.answer)
    return true;
  // That a read came first, and what it saw for that, are both worth a line.
  if ((a.kind == Difference::OTHER_VALUES) != (b.kind == Difference::OTHER_VALUES)) return false;
  return (a.here != kNoAction && a.here == b.here) ||
         (twin_of(a) != kNoAction && twin_of(a) == twin_of(b));
}

}  // namespace

bool IsPlumbing(const Comparison& runs, const Action& action) {
  return action.kind == Action::Kind::kAccess && !internal::IsMemory(action.object) &&
         runs.here.has_messages && !runs.options.order_matters;
}

const Action& ActionOf(const Comparison& runs, const Candidate& candidate) {
  return candidate.here != kNoAction ? runs.here.actions[candidate.here]
                                     : runs.twin.actions[candidate.twin];
}

std::vector<Candidate> FindCandidates(const Comparison& runs) {
  return CandidateFinder(runs).Find();
}

std::vector<Candidate> PickCandidates(const Comparison& runs, std::vector<Candidate> candidates) {
  std::ranges::sort(candidates, {}, [](const Candidate& each) {
    return std::tuple(-each.score, each.here, each.twin, each.swap.second_in_twin, each.kind);
  });
  if (candidates.size() > kMaxShortlist)
    candidates.erase(candidates.begin() + kMaxShortlist, candidates.end());
  std::vector<Candidate> picked;
  while (picked.size() < internal::kMaxDifferences && !candidates.empty()) {
    const auto best = std::ranges::max_element(candidates, {}, &Candidate::score);
    if (best->score < kMinPoints && picked.size() >= kMinPicks) break;
    picked.push_back(*best);
    candidates.erase(best);
    for (Candidate& other : candidates) {
      if (other.sort == picked.back().sort ||
          (other.change != 0 && other.change == picked.back().change))
        other.score += kSameSortPoints;
      if (ActionOf(runs, other).task_key == ActionOf(runs, picked.back()).task_key)
        other.score += kSameTaskPoints;
      if (Overlap(runs, other, picked.back()) || Overlap(runs, picked.back(), other))
        other.score += kSameActionPoints;
    }
  }
  for (const Candidate& other : candidates) {
    const auto like = std::ranges::find(picked, other.sort, &Candidate::sort);
    if (like != picked.end()) like->count += other.count;
  }
  return picked;
}

}  // namespace detsim::explain
