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

// The longest delays between requests, in milliseconds.
struct Pace {
  std::uint32_t overlapping;  // Most requests overlap.
  std::uint32_t settling;     // Some wait for a build,
  std::uint32_t recovering;   // and a few for a timer or a restart.
  std::uint32_t settling_in_32;
  std::uint32_t waits_one_in;  // This often, the delay counts from the last answer.
};

// A request for PerformInTasks.
template <class Op>
Op DrawRequest(Dice& dice, typename Op::Kind kind, const Pace& pace) {
  Op op;
  op.set_kind(kind);
  const std::uint32_t roll = dice.Below(32);
  op.set_delay_ms(dice.Below(roll == 0                     ? pace.recovering
                             : roll <= pace.settling_in_32 ? pace.settling
                                                           : pace.overlapping));
  op.set_waits(dice.OneIn(pace.waits_one_in));
  return op;
}

// Whether a request, which may come from a file, has a known kind and a delay of at most an hour.
template <class Op>
bool CanRunRequest(const Op& op) {
  return Op::Kind_IsValid(op.kind()) && op.delay_ms() <= 3'600'000;
}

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
