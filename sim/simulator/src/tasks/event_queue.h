#ifndef DETSIM_TASKS_EVENT_QUEUE_H_
#define DETSIM_TASKS_EVENT_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "detsim/internal/hash.h"

namespace detsim::internal {

// True simulated time, in nanoseconds since the start of the run.
using Time = std::int64_t;

// About 146 years, which leaves room to add an offset or a wall clock's epoch. Nothing happens
// then.
inline constexpr Time kEndOfTime = Time{1} << 62;

constexpr Time Later(Time time, std::int64_t delay) {
  return delay >= kEndOfTime - time ? kEndOfTime : time + delay;
}

// The base of everything that can wait in an EventQueue.
struct Scheduled {
  enum class Type : std::uint8_t { kTask, kMessage, kCallback };
  static constexpr std::uint32_t kUnqueued = std::numeric_limits<std::uint32_t>::max();

  explicit Scheduled(Type its_type) : type(its_type) {}

  std::uint32_t heap_slot = kUnqueued;
  Type type;
};

// A binary min-heap on (time, order of insertion) that can remove any entry.
class EventQueue {
 public:
  EventQueue() { entries_.reserve(64); }

  Time next_time() const { return entries_.empty() ? kEndOfTime : entries_[0].time; }
  Scheduled& next() const { return *entries_[0].event; }

  void Add(Scheduled& event, Time time) {
    entries_.emplace_back();
    Rise(entries_.size() - 1, {time, order_++, &event});
  }

  // Does nothing if the event is not queued.
  void Remove(Scheduled& event) {
    std::size_t hole = std::exchange(event.heap_slot, Scheduled::kUnqueued);
    if (hole == Scheduled::kUnqueued) return;
    const Entry last = entries_.back();
    entries_.pop_back();
    const std::size_t size = entries_.size();
    if (hole == size) return;
    // Sinking the hole to a leaf first needs no branch that the processor would mispredict.
    for (std::size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size) child += entries_[child + 1].Before(entries_[child]) ? 1 : 0;
      Place(std::exchange(hole, child), entries_[child]);
    }
    Rise(hole, last);
  }

  // In no particular order, but the same one in every run. `visit` must not change the queue.
  template <class Visitor>
  void ForEach(Visitor visit) const {
    for (const Entry& entry : entries_) visit(*entry.event);
  }

 private:
  struct Entry {
    bool Before(const Entry& other) const { return Rank() < other.Rank(); }
    Uint128 Rank() const { return Uint128{static_cast<std::uint64_t>(time)} << 64 | order; }

    Time time;
    std::uint64_t order;
    Scheduled* event;
  };

  void Place(std::size_t slot, const Entry& entry) {
    entries_[slot] = entry;
    entry.event->heap_slot = static_cast<std::uint32_t>(slot);
  }

  void Rise(std::size_t hole, const Entry& entry) {
    while (hole > 0 && entry.Before(entries_[(hole - 1) / 2])) {
      Place(hole, entries_[(hole - 1) / 2]);
      hole = (hole - 1) / 2;
    }
    Place(hole, entry);
  }

  std::vector<Entry> entries_;
  std::uint64_t order_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_TASKS_EVENT_QUEUE_H_
