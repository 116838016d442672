// Workloads written as plain functions that draw numbers.

#ifndef DETSIM_SCENARIOS_DRAW_H_
#define DETSIM_SCENARIOS_DRAW_H_

#include <cstdint>

#include "detsim/generator.h"

namespace detsim {

// These two work only under DrawnBy or rc::gen::exec. Draw once per statement.
inline std::uint32_t DrawBelow(std::int64_t bound) {
  return *rc::gen::inRange<std::uint32_t>(0, static_cast<std::uint32_t>(bound));
}
inline bool OneIn(std::uint32_t count) { return DrawBelow(count) == 0; }

// For WorkloadGenerator::Setup and Add.
template <class Message, class Given>
auto DrawnBy(Message (*draw)(const Given&)) {
  return
      [draw](const Given& given) { return rc::gen::exec([draw, &given] { return draw(given); }); };
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_DRAW_H_
