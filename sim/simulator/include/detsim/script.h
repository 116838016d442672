// Controls for stories: tests that force one exact course of events. The handles are cheap to
// copy, and valid as long as their Sim.

#ifndef DETSIM_SCRIPT_H_
#define DETSIM_SCRIPT_H_

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "detsim/observe.h"

namespace detsim {

namespace internal {
struct Engine;
struct MessageTrapState;
struct TaskTrapState;
struct TheRest {};
}  // namespace internal

inline constexpr int kEveryTime = std::numeric_limits<int>::max();

// Selects messages as they are sent. In the patterns, `*` matches any text.
struct MessageMatch {
  std::string from = "*";
  std::string to = "*";
  std::string label = "*";
  std::function<bool(const SentMessage&)> where = {};  // Optional.
  int skip = 0;                                        // Lets this many matches pass first.
  int times = 1;                                       // Then catches this many.
};

// From Sim::Hold and Sim::Drop.
class MessageTrap {
 public:
  // How many messages it has caught so far.
  int caught() const;

  // Stops catching. Held messages arrive at once, in the order they were sent.
  void Release();
  // Stops catching. Held messages never arrive.
  void Drop();

 private:
  friend class Sim;
  explicit MessageTrap(internal::MessageTrapState& state) : state_(&state) {}

  internal::MessageTrapState* state_;
};

// Selects tasks as they reach an Env::Point.
struct PointMatch {
  std::string point = {};
  std::string node = "*";
  std::string task = "*";
  int skip = 0;
  int times = 1;
};

// From Sim::PauseAt.
class TaskTrap {
 public:
  int caught() const;

  // Stops catching, and lets the paused tasks go on.
  void Resume();

 private:
  friend class Sim;
  explicit TaskTrap(internal::TaskTrapState& state) : state_(&state) {}

  internal::TaskTrapState* state_;
};

// As one side of a partition, every node that is not on the other.
inline constexpr internal::TheRest kTheRest;

// One side of a partition: a pattern of node names, a list of them, or kTheRest. An empty list
// throws std::logic_error.
class PartitionSide {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  template <std::convertible_to<std::string_view> Text>
  PartitionSide(const Text& pattern) : patterns_(1, std::string(std::string_view(pattern))) {}
  PartitionSide(std::initializer_list<std::string_view> patterns);
  PartitionSide(std::vector<std::string> patterns);
  PartitionSide(internal::TheRest /*rest*/) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend class PartitionCut;

  std::vector<std::string> patterns_;  // Empty for kTheRest.
};

// From Sim::Partition and Sim::PartitionOneWay.
class PartitionCut {
 public:
  // Ends this partition alone. Does nothing if it has ended.
  void End() const;

 private:
  friend class Sim;
  PartitionCut(internal::Engine& engine, const PartitionSide& from, const PartitionSide& to,
               bool one_way);

  internal::Engine* engine_;
  std::uint64_t number_;
};

}  // namespace detsim

#endif  // DETSIM_SCRIPT_H_
