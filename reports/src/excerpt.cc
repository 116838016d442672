#include "detsim/reports/excerpt.h"

#include <algorithm>
#include <utility>

namespace detsim::reports {
namespace {

constexpr std::uint64_t kEventsKeptAfterFault = 8;

std::size_t TextBytes(const proto::Event& event) {
  return event.node().size() + event.task().size() + event.peer().size() + event.label().size() +
         event.text().size() + event.place().size();
}

bool IsWarning(const proto::Event& event) {
  return event.kind() == proto::Event::LOG &&
         (event.label() == "warning" || event.label() == "error");
}

bool IsFault(const proto::Event& event) {
  using E = proto::Event;
  constexpr E::Kind kFaults[] = {E::START,     E::CRASH,     E::PAUSE,     E::RESUME,
                                 E::PARTITION, E::RECONNECT, E::DEVIATION, E::HEAL};
  return std::ranges::count(kFaults, event.kind()) > 0;
}

}  // namespace

void Excerpt::Add(const proto::Event& event) {
  if (event.kind() == proto::Event::RUN) {
    last_step_ = event;
    if (subject_ == Of::kCluster || event.object() == 0) return;
  }
  if (event.kind() == proto::Event::HEAL && subject_ == Of::kProgram) return;
  latest_.push_back({added_++, event});
  proto::Event& added = latest_.back().event;
  if (event.kind() == proto::Event::FAILURE && event.node().empty() &&
      event.time_ns() == last_step_.time_ns()) {
    added.set_node(last_step_.node());
    added.set_task(last_step_.task());
    added.set_task_id(last_step_.task_id());
  }
  bytes_ += TextBytes(added);
  while (latest_.size() > 1 && (size() > limit_.events || bytes_ > limit_.bytes)) EvictOldest();
}

void Excerpt::EvictOldest() {
  Entry oldest = std::move(latest_.front());
  latest_.pop_front();
  const bool fault = IsFault(oldest.event);
  if (fault) keep_before_ = std::max(keep_before_, oldest.number + 1 + kEventsKeptAfterFault);
  // Half of the room is for faults alone, so that a flood of warnings cannot crowd them out.
  const std::size_t share = fault ? 4 : 8;
  const std::size_t bytes = TextBytes(oldest.event);
  const bool fits =
      early_.size() < limit_.events / share && early_bytes_ + bytes <= limit_.bytes / share;
  if (fits && (fault || IsWarning(oldest.event) || oldest.number < keep_before_)) {
    early_bytes_ += bytes;
    early_.push_back(std::move(oldest));
  } else {
    bytes_ -= bytes;
  }
}

void Excerpt::ForEach(absl::FunctionRef<void(const proto::Event&, std::uint64_t)> visit) const {
  std::uint64_t expected = 0;
  for (const std::deque<Entry>* part : {&early_, &latest_}) {
    for (const Entry& entry : *part) {
      visit(entry.event, entry.number - std::exchange(expected, entry.number + 1));
    }
  }
}

}  // namespace detsim::reports
