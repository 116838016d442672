#include "explain/actions.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "detsim/internal/hash.h"
#include "detsim/text.h"
#include "explain/phrases.h"

namespace detsim::explain {
namespace {

using internal::HashName;
using internal::Mix;
using proto::Event;

// A message is late if it takes this many times as long as most do.
constexpr std::int64_t kLateFactor = 4;

constexpr std::int64_t kLongWait = 1'000'000'000;  // For an answer to be sent.

std::int64_t UsualLatency(std::span<const Event> events) {
  absl::flat_hash_map<std::uint64_t, std::int64_t> sent_at;
  std::vector<std::int64_t> latencies;
  for (const Event& event : events) {
    if (event.kind() == Event::SEND) sent_at[event.message_id()] = event.time_ns();
    if (event.kind() != Event::DELIVER || !sent_at.contains(event.message_id())) continue;
    latencies.push_back(event.time_ns() - sent_at[event.message_id()]);
  }
  std::ranges::sort(latencies);
  return latencies.empty() ? 0 : latencies[(latencies.size() - 1) / 2];
}

Duration Rounded(std::int64_t nanoseconds) {
  const Duration exact(nanoseconds);
  return exact < std::chrono::milliseconds(1)
             ? exact
             : std::chrono::round<std::chrono::milliseconds>(exact);
}

class TimelineBuilder {
 public:
  explicit TimelineBuilder(std::span<const Event> events) : events_(events) {}

  Timeline Build() && {
    for (; position_ < events_.size(); ++position_) Add(events_[position_]);
    if (!events_.empty()) timeline_.end_ns = events_.back().time_ns();
    NoteOpenMessages();
    for (Action& action : actions_) Digest(action);
    SortByPosition();
    return std::move(timeline_);
  }

 private:
  struct Transit {
    std::size_t action;
    bool is_answer;
    std::int64_t sent_ns;
    int arrivals = 0;
    bool lost = false;
    std::size_t sender_was_at = kNoAction;
  };
  struct TaskProgress {
    std::size_t last = kNoAction;
    std::vector<std::size_t> heard;  // Since then.
    bool is_handler = true;          // A message began it.
  };

  void Add(const Event& event) {
    switch (event.kind()) {
      case Event::RUN:
        return AddStep(event);
      case Event::SEND:
        return AddSend(event);
      case Event::DELIVER:
      case Event::DROP:
        return AddEndOfTransit(event);
      case Event::LOG:
        Begin(event, Action::Kind::kLog);
        return;
      case Event::DISK:
        return AddDiskChange(event);
      case Event::TIMEOUT:
        if (event.node().empty()) timeline_.stuck = true;
        if (!event.node().empty()) Begin(event, Action::Kind::kTimeout);
        return;
      case Event::SPAWN:
        Begin(event, Action::Kind::kTask, "spawns " + event.label());
        tasks_[event.next_task_id()] = {.last = actions_.size() - 1, .is_handler = false};
        return;
      case Event::EXIT:
        if (!tasks_[event.task_id()].is_handler) Begin(event, Action::Kind::kTask, "returns");
        return;
      case Event::POINT:
        Begin(event, Action::Kind::kTask, "passes " + event.label());
        return;
      case Event::START:
        if (event.text() != "life 1") Begin(event, Action::Kind::kNode, "restarts");
        return;
      case Event::CRASH:
        Begin(event, Action::Kind::kNode, event.text().empty() ? "crashes" : "loses power");
        return;
      case Event::PAUSE:
        Begin(event, Action::Kind::kNode, "pauses");
        return;
      case Event::FAILURE:
        return NoteFailure(event);
      default:
        return;
    }
  }

  // `words` replace the event's label and text.
  Action& Begin(const Event& event, Action::Kind kind, const std::string& words = "") {
    const std::size_t index = actions_.size();
    Action& action = actions_.emplace_back();
    action.kind = kind;
    action.step = event.step();
    action.time_ns = event.time_ns();
    action.position = action.effect = position_;
    action.node = event.node();
    action.peer = event.peer();
    action.label = words.empty() ? event.label() : words;
    action.text = words.empty() ? WithRunTimes(event.text()) : "";
    action.place = event.place();
    action.object = event.object();
    action.writes = event.writes();
    if (kind != Action::Kind::kNode && event.task_id() != 0) {
      action.task = event.task();
      action.task_key = event.task_key();
      TaskProgress& task = tasks_[event.task_id()];
      action.after = std::exchange(task.heard, {});
      action.previous = std::exchange(task.last, index);
      if (action.previous != kNoAction) action.after.push_back(action.previous);
    }
    for (const std::size_t queued : std::exchange(queued_[event.node()], {})) {
      action.after.push_back(queued);
    }
    const std::uint64_t site =
        Mix(Mix(action.task_key, HashName(action.node)), HashName(action.label + action.place));
    action.key = event.key() != 0 ? event.key() : Mix(site, ++visits_[site]);
    return action;
  }

  void Touch(std::size_t index) {
    Action& action = actions_[index];
    action.effect = position_;
    const auto write = last_writes_.find(action.object);
    if (write != last_writes_.end() && write->second != index)
      action.after.push_back(write->second);
    if (action.writes && action.object != 0) last_writes_[action.object] = index;
  }

  void AddStep(const Event& event) {
    last_task_ = event.task_id();
    if (event.label() == "start" && event.task() == "main") tasks_[last_task_].is_handler = false;
    // A step that only takes up a message says no more than the message does.
    if (event.object() == 0 || network_objects_.contains(event.object())) return;
    Action& action = Begin(event, Action::Kind::kAccess);
    if (action.previous != kNoAction) {
      const Action& call = actions_[action.previous];
      const bool has_waited = call.object == action.object && call.place == action.place &&
                              call.label == Concat(action.label, " at ", action.place);
      if (has_waited) action.label = "wakes in " + call.label;
    }
    Touch(actions_.size() - 1);
  }

  void AddDiskChange(const Event& event) {
    const std::size_t last = tasks_[event.task_id()].last;
    if (last == kNoAction || actions_[last].kind != Action::Kind::kAccess ||
        actions_[last].step != event.step()) {
      Begin(event, Action::Kind::kDisk).writes = true;
      return;
    }
    actions_[last].kind = Action::Kind::kDisk;
    actions_[last].text = event.text();
  }

  // The action that this reply is the first answer to, if any.
  std::size_t RequestOf(const Event& reply) {
    if (reply.request_key() == 0) return kNoAction;
    std::deque<std::size_t>& open = unanswered_[{reply.peer(), reply.node(), reply.label()}];
    // On a stream a reply does not name its request, and they are answered in order.
    const auto named = by_key_.find(reply.request_key());
    std::size_t request = open.empty() ? kNoAction : open.front();
    if (named != by_key_.end()) request = named->second;
    if (request == kNoAction || !actions_[request].answer.empty()) return kNoAction;
    if (const auto listed = std::ranges::find(open, request); listed != open.end())
      open.erase(listed);
    return request;
  }

  void AddSend(const Event& event) {
    timeline_.has_messages = true;
    network_objects_.insert(event.object());
    std::size_t index = RequestOf(event);
    const bool is_answer = index != kNoAction;
    if (is_answer) {
      actions_[index].answer = WithRunTimes(event.text());
      const std::int64_t wait = event.time_ns() - actions_[index].time_ns;
      if (wait >= kLongWait) actions_[index].delay = Concat("answered ", Rounded(wait), " later");
    } else {
      index = by_key_[event.key()] = actions_.size();
      Action& action = Begin(event, Action::Kind::kMessage);
      action.effect = kNoAction;
      if (event.request_key() != 0) action.label = "reply to " + action.label;
    }
    transits_[event.message_id()] = {
        .action = index,
        .is_answer = is_answer,
        .sent_ns = event.time_ns(),
        .sender_was_at = is_answer ? tasks_[event.task_id()].last : kNoAction};
  }

  void AddEndOfTransit(const Event& event) {
    const auto found = transits_.find(event.message_id());
    if (found == transits_.end()) return;
    Transit& transit = found->second;
    Action& action = actions_[transit.action];
    const char* subject = transit.is_answer ? "its answer was " : "";
    if (event.kind() == Event::DROP) {
      transit.lost = true;
      // That a caller has given up is told by its timeout.
      if (transit.arrivals > 0 || (transit.is_answer && event.label() == "nobody listens")) return;
      action.fate = Concat(subject, "lost", event.label() == "lost" ? "" : ": " + event.label());
      return;
    }
    if (++transit.arrivals > 1) action.fate = Concat(subject, "delivered twice");
    const std::int64_t latency = event.time_ns() - transit.sent_ns;
    if (latency > kLateFactor * usual_latency_ && transit.arrivals == 1) {
      action.delay = Concat(subject, Rounded(latency), " on its way");
      if (!transit.is_answer) {
        std::tie(action.step, action.time_ns) = std::pair(event.step(), event.time_ns());
        action.position = position_;
        action.is_late = true;
      }
    }
    if (!transit.is_answer) {
      Touch(transit.action);
      if (transit.arrivals == 1)
        unanswered_[{event.peer(), event.node(), event.label()}].push_back(transit.action);
    }
    const std::size_t source =
        transit.sender_was_at != kNoAction ? transit.sender_was_at : transit.action;
    if (event.next_task_id() == 0) return queued_[event.node()].push_back(source);
    TaskProgress& task = tasks_[event.next_task_id()];
    if (task.last == kNoAction) {
      task.last = source;
    } else {
      task.heard.push_back(source);
    }
  }

  void NoteFailure(const Event& event) {
    timeline_.stuck = timeline_.stuck || event.label() == "deadlock" ||
                      event.label() == "step-limit" || event.label() == "stuck-wait" ||
                      event.label() == "hang";
    if (timeline_.stuck && event.task_id() == 0) return;
    const TaskProgress& task = tasks_[event.task_id() != 0 ? event.task_id() : last_task_];
    timeline_.before_failure = task.heard;
    if (task.last != kNoAction) timeline_.before_failure.push_back(task.last);
  }

  void NoteOpenMessages() {
    for (const auto& [id, transit] : transits_) {
      Action& action = actions_[transit.action];
      if (transit.lost || transit.is_answer || !action.answer.empty()) continue;
      const bool is_recent = timeline_.end_ns - transit.sent_ns <= kLateFactor * usual_latency_;
      if (transit.arrivals == 0 && !is_recent) action.fate = "still on its way at the end";
      action.cut_short =
          transit.arrivals == 0 ? is_recent : !timeline_.stuck && action.fate.empty();
    }
  }

  static void Digest(Action& action) {
    // Which of a node's tasks sends a message or logs a line often depends on timing alone.
    const bool by_task = action.kind != Action::Kind::kMessage && action.kind != Action::Kind::kLog;
    const std::string request = WithoutTimes(action.text);
    const std::string answer = WithoutTimes(action.answer);
    action.request = HashName(Concat(static_cast<int>(action.kind), action.node, "\n",
                                     by_task ? action.task : "", "\n", action.peer, "\n",
                                     action.label, "\n", request));
    action.result = HashName(Concat(action.fate, "\n", answer));
    action.terms = TermsIn(Concat(action.node, " | ", action.label, " ", request, " ", answer));
  }

  void SortByPosition() {
    std::vector<std::size_t> order(actions_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return actions_[i].position; });
    std::vector<std::size_t> moved_to(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) moved_to[order[i]] = i;
    for (const std::size_t from : order) {
      Action& action = timeline_.actions.emplace_back(std::move(actions_[from]));
      for (std::size_t& earlier : action.after) earlier = moved_to[earlier];
      if (action.previous != kNoAction) action.previous = moved_to[action.previous];
    }
    for (std::size_t& index : timeline_.before_failure) index = moved_to[index];
  }

  const std::span<const Event> events_;
  const std::int64_t usual_latency_ = UsualLatency(events_);
  std::size_t position_ = 0;
  std::uint64_t last_task_ = 0;
  Timeline timeline_;
  std::vector<Action> actions_;
  std::map<std::uint64_t, TaskProgress> tasks_;
  std::map<std::uint64_t, Transit> transits_;               // By message.
  std::map<std::string, std::vector<std::size_t>> queued_;  // At each node, for no task as yet.
  // By sender, receiver and label.
  std::map<std::tuple<std::string, std::string, std::string>, std::deque<std::size_t>> unanswered_;
  absl::flat_hash_map<std::uint64_t, std::size_t> by_key_;
  absl::flat_hash_map<std::uint64_t, std::size_t> last_writes_;
  absl::flat_hash_map<std::uint64_t, std::uint64_t> visits_;
  absl::flat_hash_set<std::uint64_t> network_objects_;
};

}  // namespace

Timeline TimelineOf(std::span<const Event> events) { return TimelineBuilder(events).Build(); }

}  // namespace detsim::explain
