// Holds a system to what it tells its clients about one stored value, such as an item:
//
//   - Each change is the work of a request that was open, and no request makes two.
//   - What was acknowledged has happened, and what was refused has not and never will.
//   - A request with any other answer may take effect at any later time, or never.
//   - A read or a refusal is true of some state that the value had during the call.
//
// That is linearizability. The stored changes give the order, so no search for one is needed.

#ifndef DETSIM_SCENARIOS_AUDITED_H_
#define DETSIM_SCENARIOS_AUDITED_H_

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

namespace detsim {

inline constexpr char kRepliesTruthful[] = "replies-truthful";

// Each method that returns a bool returns false for a breach. `State` needs operator==.
template <class State>
class Audited {
 public:
  // The reference model of a request: what it makes of a state, or nothing if it must be refused.
  using Effect = std::function<std::optional<State>(const State&)>;
  using Request = std::size_t;
  using Moment = std::size_t;  // How many changes there have been.

  explicit Audited(State first = {}) { states_.push_back(std::move(first)); }

  const State& state() const { return states_.back(); }
  const State& state_at(Moment moment) const { return states_.at(moment); }
  Moment now() const { return states_.size() - 1; }

  // Whether `holds` is true of any state from `moment` on.
  bool AnySince(Moment moment, absl::FunctionRef<bool(const State&)> holds) const {
    return std::any_of(states_.rbegin(), states_.rend() - static_cast<std::ptrdiff_t>(moment),
                       holds);
  }

  // Call this before the request is sent.
  Request Begin(Effect effect) {
    requests_.push_back({std::move(effect), now()});
    return requests_.size() - 1;
  }

  // The value has been stored as `next`.
  [[nodiscard]] bool Observe(State next) {
    if (next == state()) return true;
    states_.push_back(std::move(next));
    return Explain(now());
  }

  // Gives the first moment at which the request can have taken effect, or nothing if it has not.
  [[nodiscard]] std::optional<Moment> Acknowledge(Request id) {
    Record& request = requests_.at(id);
    request.ended = now();
    for (Moment moment = request.began; moment <= request.ended; ++moment) {
      if (CanCause(request, moment) || Turns(request, moment, moment)) return moment;
    }
    return std::nullopt;
  }

  // The same, for a request whose result does not depend on the state. It also counts as done if
  // the value changed during the call, since it may have come just before that change.
  [[nodiscard]] bool AcknowledgeOverwrite(Request id) {
    return Acknowledge(id) || now() > requests_[id].began;
  }

  // The client was told that the request has had no effect.
  [[nodiscard]] bool Withdraw(Request id) {
    Record& request = requests_.at(id);
    request.ended = request.began;
    const std::optional<Moment> change = std::exchange(request.change, std::nullopt);
    return !change || Explain(*change);
  }

  // Whether the reference model refuses the request in some state since it began.
  bool MayRefuse(Request id) const {
    const Record& request = requests_.at(id);
    return AnySince(request.began, [&](const State& state) { return !request.effect(state); });
  }

 private:
  struct Record {
    Effect effect;
    Moment began = 0;
    Moment ended = std::numeric_limits<Moment>::max();
    std::optional<Moment> change = {};  // The one that is put down to it at present.
  };

  bool Turns(const Record& request, Moment from, Moment into) const {
    const std::optional<State> result = request.effect(states_[from]);
    return result.has_value() && *result == states_[into];
  }

  bool CanCause(const Record& request, Moment change) const {
    return request.began < change && change <= request.ended && Turns(request, change - 1, change);
  }

  bool Explain(Moment change) {
    std::set<Request> tried;
    return Explain(change, tried);
  }

  // Requests can look alike, as deletes do, so this is a matching by augmenting paths.
  bool Explain(Moment change, std::set<Request>& tried) {
    for (Request id = requests_.size(); id-- > 0;) {
      Record& request = requests_[id];
      if (!CanCause(request, change) || !tried.insert(id).second) continue;
      if (request.change && !Explain(*request.change, tried)) continue;
      request.change = change;
      return true;
    }
    return false;
  }

  std::vector<State> states_;
  std::vector<Record> requests_;
};

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_AUDITED_H_
