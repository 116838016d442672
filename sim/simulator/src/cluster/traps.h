#ifndef DETSIM_CLUSTER_TRAPS_H_
#define DETSIM_CLUSTER_TRAPS_H_

#include <list>
#include <vector>

#include "detsim/internal/network/network.h"
#include "detsim/script.h"

namespace detsim::internal {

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
  Network& network;
  MessageMatch match;
  bool holds = false;  // Otherwise it drops.
  TrapCounter counter;
  std::vector<Message*> held;
};

struct TaskTrapState {
  Scheduler& scheduler;
  PointMatch match;
  TrapCounter counter;
  WaitList paused;
};

// The traps that a story has set.
class Traps {
 public:
  Traps(Scheduler& scheduler, Network& network) : scheduler_(scheduler), network_(network) {}

  MessageTrapState& Add(MessageMatch match, bool holds);
  TaskTrapState& Add(PointMatch match);

  // Blocks the current task if a trap catches it.
  void AtPoint(const Label& point, Location where);

  // Destroys the user's callbacks.
  void Clear() { message_traps_.clear(); }

 private:
  // True if a trap has taken the message over.
  bool Catch(const SentMessage& sent, Message& message);

  Scheduler& scheduler_;
  Network& network_;
  std::list<MessageTrapState> message_traps_;
  std::list<TaskTrapState> task_traps_;
};

}  // namespace detsim::internal

#endif  // DETSIM_CLUSTER_TRAPS_H_
