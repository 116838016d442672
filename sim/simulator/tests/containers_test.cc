// The engine's own containers, each against a standard one, over seeded random operations.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "detsim/internal/tasks/object_pool.h"
#include "detsim/internal/tasks/ready_queue.h"

namespace detsim::internal {
namespace {

class ContainerTest : public ::testing::TestWithParam<std::uint64_t> {
 protected:
  static constexpr int kOperations = 4000;

  std::size_t Below(std::size_t bound) { return ScaleBelow(Scramble(++state_), bound); }
  // Mostly true in the first half of the operations and mostly false in the second, so that a
  // container grows large and then runs empty.
  bool Grows(int operation) { return Below(10) < (operation < kOperations / 2 ? 6 : 3); }

 private:
  std::uint64_t state_ = Scramble(GetParam());
};

TEST_P(ContainerTest, ReadyQueueKeepsTheOrderOfADeque) {
  std::vector<TaskState> tasks(kOperations);
  ReadyQueue queue;
  std::deque<const Action*> model;
  for (int i = 0; i < kOperations; ++i) {
    if (Below(500) == 0) {
      const auto doomed = [&](const Action* task) { return task->key % 7 == i % 7U; };
      queue.RemoveIf([&](const TaskState& task) { return doomed(&task); });
      std::erase_if(model, doomed);
    } else if (model.empty() || Grows(i)) {
      tasks[i].key = i;
      const bool front = Below(4) < GetParam() % 5;
      front ? queue.PushFront(tasks[i]) : queue.PushBack(tasks[i]);
      model.insert(front ? model.begin() : model.end(), &tasks[i]);
    } else {
      const std::size_t index = Below(2) == 0 ? 0 : Below(model.size());
      ASSERT_EQ(&queue.Take(index), model[index]);
      model.erase(model.begin() + static_cast<std::ptrdiff_t>(index));
    }
    ASSERT_EQ(queue.size(), model.size());
    if (i % 16 == 0) {
      ASSERT_TRUE(std::ranges::equal(queue.Front(kOperations), model)) << "operation " << i;
    }
  }
}

TEST_P(ContainerTest, EventQueueKeepsTheOrderOfAMultimap) {
  std::deque<Scheduled> events;
  EventQueue queue;
  std::multimap<Time, Scheduled*> model;  // Equal times stay in the order of insertion.
  for (int i = 0; i < kOperations; ++i) {
    if (model.empty() || Grows(i)) {
      Scheduled& event = events.emplace_back(static_cast<Scheduled::Type>(Below(3)));
      const auto time = static_cast<Time>(Below(50));
      queue.Add(event, time);
      model.emplace(time, &event);
    } else {
      const auto index = static_cast<std::ptrdiff_t>(Below(2) == 0 ? 0 : Below(model.size()));
      const auto removed = std::next(model.begin(), index);
      queue.Remove(*removed->second);
      queue.Remove(*removed->second);  // Does nothing.
      model.erase(removed);
    }
    ASSERT_EQ(queue.next_time(), model.empty() ? kEndOfTime : model.begin()->first);
    ASSERT_TRUE(model.empty() || &queue.next() == model.begin()->second) << "operation " << i;
  }
}

TEST_P(ContainerTest, SiteCountersCountAsAMapDoes) {
  SiteCounters counters;
  std::map<std::uint64_t, std::uint32_t> model;
  for (int i = 0; i < kOperations; ++i) {
    if (Below(700) == 0) {
      counters.Clear();
      model.clear();
    }
    // Sites that differ only in their high bits collide.
    const std::uint64_t site = std::uint64_t{Below(20)} << 40 | Below(20);
    ASSERT_EQ(counters.Visit(site), ++model[site]) << "operation " << i;
  }
}

TEST_P(ContainerTest, ObjectPoolFindsExactlyWhatIsTaken) {
  struct Object {
    std::uint64_t id = 0;
  };
  ObjectPool<Object> pool;
  std::vector<std::pair<std::uint64_t, Object*>> ever;  // Null once it has been given back.
  std::size_t live = 0;
  for (int i = 0; i < kOperations; ++i) {
    if (ever.empty() || Grows(i)) {
      Object& object = pool.Take();
      ever.emplace_back(object.id, &object);
      ++live;
      ASSERT_EQ(ObjectPool<Object>::NumberOf(object), ever.size());
    } else if (Object* const object = std::exchange(ever[Below(ever.size())].second, nullptr)) {
      pool.Give(*object);
      --live;
    }
    const auto& [id, object] = ever[Below(ever.size())];
    ASSERT_EQ(pool.Find(id), object);
    ASSERT_EQ(pool.live(), live);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, ContainerTest, ::testing::Range<std::uint64_t>(0, 5));

}  // namespace
}  // namespace detsim::internal
