// Workloads written as plain functions that draw numbers.

#ifndef DETSIM_SCENARIOS_DRAW_H_
#define DETSIM_SCENARIOS_DRAW_H_

#include <cstdint>

#include "detsim/generator.h"

namespace detsim {

// Gives the numbers that rc::gen::inRange would under rc::gen::exec, without building the shrink
// trees, which our shrinker never reads. Roll once per statement.
class Dice {
 public:
  explicit Dice(const rc::Random& random) : random_(random) {}

  // `bound` is from 1 to 2^32.
  std::uint32_t Below(std::int64_t bound) {
    return static_cast<std::uint32_t>(random_.split().next() % static_cast<std::uint64_t>(bound));
  }
  std::uint32_t UpTo(std::int64_t most) { return Below(most + 1); }
  bool OneIn(std::uint32_t count) { return Below(count) == 0; }

 private:
  rc::Random random_;
};

// For WorkloadGenerator::Setup and Add.
template <class Message, class Given>
auto DrawnBy(Message (*draw)(Dice&, const Given&)) {
  return [draw](const Given& given) -> rc::Gen<Message> {
    return [draw, &given](const rc::Random& random, int /*size*/) {
      return rc::shrinkable::lambda([draw, &given, random] {
        Dice dice(random);
        return draw(dice, given);
      });
    };
  };
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_DRAW_H_
