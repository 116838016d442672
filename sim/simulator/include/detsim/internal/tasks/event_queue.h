#ifndef DETSIM_INTERNAL_TASKS_EVENT_QUEUE_H_
#define DETSIM_INTERNAL_TASKS_EVENT_QUEUE_H_

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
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

// A binary min-heap that can remove any entry.
class EventHeap {
 public:
  struct Entry {
    bool Before(const Entry& other) const { return Rank() < other.Rank(); }
    Uint128 Rank() const { return Uint128{static_cast<std::uint64_t>(time)} << 64 | order; }

    Time time = kEndOfTime;
    std::uint64_t order = std::numeric_limits<std::uint64_t>::max();
    Scheduled* event = nullptr;
  };

  // A default Entry if there is none.
  const Entry& first() const { return entries_[0]; }
  std::span<const Entry> entries() const { return {entries_.data(), size_}; }

  void Add(const Entry& entry) {
    if (size_ == entries_.size()) entries_.resize(2 * size_);
    Rise(size_++, entry);
  }

  void Remove(std::size_t hole) {
    const std::size_t size = --size_;
    const Entry last = std::exchange(entries_[size], Entry());
    if (hole == size) return;
    // Sinking the hole to a leaf first needs no branch that the processor would mispredict.
    for (std::size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size) child += entries_[child + 1].Before(entries_[child]) ? 1 : 0;
      Place(std::exchange(hole, child), entries_[child]);
    }
    Rise(hole, last);
  }

 private:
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

  std::size_t size_ = 0;
  std::vector<Entry> entries_ = std::vector<Entry>(32);
};

// Events by time, and then by order of insertion. Messages are few and due soon, while timers are
// many and mostly cancelled, so in one heap every message would have to pass all the timers.
class EventQueue {
 public:
  Time next_time() const { return std::min(messages_.first().time, timers_.first().time); }
  Scheduled& next() const {
    return *(messages_.first().Before(timers_.first()) ? messages_ : timers_).first().event;
  }

  void Add(Scheduled& event, Time time) { HeapOf(event).Add({time, order_++, &event}); }

  // Does nothing if the event is not queued.
  void Remove(Scheduled& event) {
    const std::uint32_t slot = std::exchange(event.heap_slot, Scheduled::kUnqueued);
    if (slot == Scheduled::kUnqueued) return;
    assert(HeapOf(event).entries()[slot].event == &event);
    HeapOf(event).Remove(slot);
  }

  // kEndOfTime if the event is not queued.
  Time TimeOf(const Scheduled& event) {
    return event.heap_slot == Scheduled::kUnqueued ? kEndOfTime
                                                   : HeapOf(event).entries()[event.heap_slot].time;
  }

  // As if the event, which is queued, had been added for `time` in the first place.
  void Move(Scheduled& event, Time time) {
    const std::uint64_t order = HeapOf(event).entries()[event.heap_slot].order;
    Remove(event);
    HeapOf(event).Add({time, order, &event});
  }

  // In no particular order.
  std::span<const EventHeap::Entry> messages() const { return messages_.entries(); }

 private:
  EventHeap& HeapOf(const Scheduled& event) {
    return event.type == Scheduled::Type::kMessage ? messages_ : timers_;
  }

  EventHeap messages_;
  EventHeap timers_;
  std::uint64_t order_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_EVENT_QUEUE_H_
