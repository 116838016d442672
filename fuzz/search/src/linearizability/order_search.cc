// Wing and Gong's search (JPDC 1993), with Lowe's cache of the configurations that it has seen
// ("Testing for linearizability", 2017). The cache knows a set of calls by a 128-bit hash.

#include "linearizability/order_search.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "detsim/internal/hash.h"

namespace detsim::internal {
namespace {

// The calls and returns that are not yet ordered, by time. Call i is entry 2i, its return 2i + 1.
class PendingList {
 public:
  explicit PendingList(const std::vector<Constraint>& calls) : links_(2 * calls.size() + 1) {
    std::vector<std::pair<std::uint64_t, std::size_t>> by_time;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const std::uint64_t never = std::numeric_limits<std::uint64_t>::max();
      by_time.emplace_back(calls[i].called, 2 * i);
      by_time.emplace_back(calls[i].returned != 0 ? calls[i].returned : never, 2 * i + 1);
    }
    std::ranges::sort(by_time);
    std::size_t last = head();
    for (const auto& [time, entry] : by_time) {
      links_[last].next = entry;
      links_[entry] = {.previous = std::exchange(last, entry), .next = head()};
    }
  }

  std::size_t first() const { return next(head()); }
  std::size_t next(std::size_t entry) const { return links_[entry].next; }

  void Lift(std::size_t call) {
    for (const std::size_t entry : {2 * call, 2 * call + 1}) {
      links_[links_[entry].previous].next = links_[entry].next;
      links_[links_[entry].next].previous = links_[entry].previous;
    }
  }

  // Undoes the last Lift.
  void Restore(std::size_t call) {
    for (const std::size_t entry : {2 * call + 1, 2 * call}) {
      links_[links_[entry].previous].next = entry;
      links_[links_[entry].next].previous = entry;
    }
  }

 private:
  struct Link {
    std::size_t previous = 0;
    std::size_t next = 0;
  };

  std::size_t head() const { return links_.size() - 1; }

  std::vector<Link> links_;
};

using SetHash = std::pair<std::uint64_t, std::uint64_t>;

SetHash Toggled(SetHash set, std::uint64_t member) {
  return {set.first ^ Scramble(2 * member + 1), set.second ^ Scramble(Mix(member, 1))};
}

}  // namespace

Linearizability::Answer SearchForOrder(const std::vector<Constraint>& calls,
                                       const NumberedModel& model, std::uint64_t& budget) {
  struct Choice {
    std::size_t entry;
    std::uint32_t state_before;
  };
  PendingList pending(calls);
  std::vector<Choice> choices;
  absl::flat_hash_set<SetHash> seen;
  SetHash ordered;
  std::uint32_t state = 0;
  auto unmet = std::ranges::count(calls, true, &Constraint::binding);

  for (std::size_t entry = pending.first(); unmet > 0;) {
    if (budget == 0) return Linearizability::kUnknown;
    --budget;
    const Constraint& call = calls[entry / 2];
    const bool is_return = entry % 2 == 1;
    // A call may take effect here. At its return, one that is not binding may lapse instead.
    std::optional<std::uint32_t> after;
    if (!is_return) after = model.step(state, call.id, call.binding);
    if (!is_return && !call.binding && after == state) after.reset();
    if (is_return && !call.binding) after = state;

    const SetHash with_call = Toggled(ordered, entry / 2);
    if (after && seen.insert(Toggled(with_call, calls.size() + *after)).second) {
      choices.push_back({entry, std::exchange(state, *after)});
      ordered = with_call;
      unmet -= call.binding ? 1 : 0;
      pending.Lift(entry / 2);
      entry = pending.first();
      continue;
    }
    // Nothing beyond a return can be next, so undo choices up to one that has an alternative.
    while (entry % 2 == 1) {
      if (choices.empty()) return Linearizability::kNo;
      entry = choices.back().entry;
      state = choices.back().state_before;
      choices.pop_back();
      ordered = Toggled(ordered, entry / 2);
      unmet += calls[entry / 2].binding ? 1 : 0;
      pending.Restore(entry / 2);
    }
    entry = pending.next(entry);
  }
  return Linearizability::kYes;
}

}  // namespace detsim::internal
