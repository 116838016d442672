#ifndef DETSIM_RUN_TRAPS_H_
#define DETSIM_RUN_TRAPS_H_

#include <list>
#include <vector>

#include "detsim/script.h"
#include "network/message.h"

namespace detsim::internal {

class World;

// Counts a trap's matches, and says which of them it catches.
struct TrapCounter {
  bool Catches(int skip, int times) {
    if (!armed || caught == times || skipped++ < skip) return false;
    skipped = skip;
    ++caught;
    return true;
  }

  bool armed = true;
  int skipped = 0;
  int caught = 0;
};

struct MessageTrapState {
  MessageMatch match;
  bool holds = false;  // Otherwise it drops.
  TrapCounter counter;
  std::vector<Message*> held;
};

struct TaskTrapState {
  PointMatch match;
  TrapCounter counter;
  WaitList paused;
};

// The traps that a story has set.
class Traps {
 public:
  explicit Traps(World& world) : world_(world) {}

  MessageTrapState& Add(MessageMatch match, bool holds);
  TaskTrapState& Add(PointMatch match);

  bool watches_messages() const { return !message_traps_.empty(); }
  // True if a trap has taken the message over.
  bool Catch(const SentMessage& sent, Message& message);
  // Blocks the current task if a trap catches it.
  void AtPoint(const Label& point, Location where);

  // Destroys the user's callbacks.
  void Clear() { message_traps_.clear(); }

 private:
  World& world_;
  std::list<MessageTrapState> message_traps_;
  std::list<TaskTrapState> task_traps_;
};

}  // namespace detsim::internal

#endif  // DETSIM_RUN_TRAPS_H_
