#include "decide/overtaking.h"

#include <algorithm>

#include "decide/priority.h"

namespace detsim::internal {

bool Overtaking::Counts(const Held& held, const Decision& decision, bool is_novel) const {
  const Action& action = decision.action;
  if (decision.now <= held.since) return false;
  const auto answers_later_request = [&] {
    const auto request = asked_at_.find(action.task);
    return decision.is_reply && request != asked_at_.end() && request->second >= held.since;
  };
  switch (held.until) {
    case Until::kOperation:
      return decision.to_client && answers_later_request();
    case Until::kSameObject:
      if (action.object != held.action.object || !(action.writes || held.action.writes))
        return false;
      // Among threads there are no requests, and any step on the object counts.
      return last_site_.empty() || answers_later_request();
    case Until::kSameRole:
      return decision.node == held.receiver && action.site == held.cause &&
             decision.peer == held.sender;
    case Until::kNovelty:
      break;
  }
  return is_novel;
}

std::uint64_t Overtaking::Watch(const Decision& decision) {
  const bool is_novel = seen_.insert(KindOf(decision.action)).second;
  if (decision.peer != 0) last_site_[Mix(decision.node, decision.peer)] = decision.action.site;
  if (held_.empty()) return 0;
  if (decision.peer != 0 && !decision.is_reply) asked_at_[decision.action.key] = decision.now;
  // One that has waited out its limit is over.
  std::erase_if(held_, [&](const Held& held) { return decision.now > held.expires; });
  for (Held& held : held_) held.times -= Counts(held, decision, is_novel) ? 1 : 0;
  const auto due = std::ranges::find_if(held_, [](const Held& held) { return held.times <= 0; });
  const std::uint64_t key = due != held_.end() ? due->action.key : 0;
  if (key != 0) held_.erase(due);
  if (held_.empty()) asked_at_.clear();
  return key;
}

Outcome Overtaking::Hold(const Decision& decision, Kind kind, std::int64_t first) {
  Held held{.action = decision.action,
            .since = decision.now + first,
            .expires = decision.now + decision.limit[kind],
            .until = static_cast<Until>(rng_.Below(4)),
            .times = 1,
            .sender = decision.node,
            .receiver = decision.peer};
  const auto cause = last_site_.find(Mix(decision.peer, decision.node));
  if (cause != last_site_.end()) held.cause = cause->second;
  if (held.until == Until::kSameRole && cause == last_site_.end()) held.until = Until::kSameObject;
  if (held.until == Until::kSameObject && decision.action.object == 0)
    held.until = Until::kOperation;
  const bool is_frequent = held.until == Until::kSameObject || held.until == Until::kNovelty;
  if (rng_.Chance(OneIn(2))) held.times = rng_.LogUniform(1, is_frequent ? 16 : 4);
  held_.push_back(held);
  return {.kind = kind, .amount = decision.limit[kind], .open_ended = true};
}

}  // namespace detsim::internal
