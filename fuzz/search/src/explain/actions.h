// Turns a run's events into what its nodes did: a call with its fate and its answer is one action.

#ifndef DETSIM_EXPLAIN_ACTIONS_H_
#define DETSIM_EXPLAIN_ACTIONS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "detsim/internal/trace.pb.h"

namespace detsim::explain {

inline constexpr std::size_t kNoAction = SIZE_MAX;

struct Action {
  enum class Kind {
    kMessage,
    kLog,
    kDisk,
    kAccess,   // A step on a lock, a word of memory or a file.
    kTimeout,  // Of a task's wait.
    kTask,     // One is spawned, returns, or passes a point.
    kNode,     // One crashes, restarts or pauses.
  };

  Kind kind = Kind::kMessage;
  std::uint64_t step = 0;  // For a message that came late, these three are of its arrival.
  std::int64_t time_ns = 0;
  std::size_t position = 0;  // Among the events.
  std::size_t effect = 0;    // The position at which it reached its object, or kNoAction.

  std::string node;
  std::string task;
  std::string peer;
  std::string label;
  std::string text;
  std::string place;
  std::string fate;    // Of a message: empty if it and its answer arrived once.
  std::string answer;  // Empty if none was sent.
  std::string delay;   // In words, if it or its answer came late.
  bool is_late = false;
  bool cut_short = false;  // The run ended before its fate or answer was known.

  std::uint64_t task_key = 0;
  std::uint64_t key = 0;  // The same in another run, for the same visit of the same task.
  std::uint64_t object = 0;
  bool writes = false;

  // What it says and what came of it, as hashes that a shift in time does not change.
  std::uint64_t request = 0;
  std::uint64_t result = 0;
  std::vector<std::string> terms;

  // The actions that it follows directly: in its task, by a message, or by reading their writes.
  std::vector<std::size_t> after;
  std::size_t previous = kNoAction;  // The one of them in its task, or that began the task.
};

struct Timeline {
  std::vector<Action> actions;  // By position.
  // The latest actions of the task that failed, or that took the last step.
  std::vector<std::size_t> before_failure;
  std::int64_t end_ns = 0;
  bool has_messages = false;
  bool stuck = false;  // It failed for what did not happen.
};

Timeline TimelineOf(std::span<const proto::Event> events);

}  // namespace detsim::explain

#endif  // DETSIM_EXPLAIN_ACTIONS_H_
