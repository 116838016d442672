// Phrases for the descriptions of workloads.

#ifndef DETSIM_SCENARIOS_DESCRIBE_H_
#define DETSIM_SCENARIOS_DESCRIBE_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "detsim/text.h"

namespace detsim {

// "1 node", "2 nodes"
inline std::string Counted(std::uint32_t count, std::string_view noun) {
  return Concat(count, " ", noun, count == 1 ? "" : "s");
}

// A request that PerformInTasks sends to `server`.
template <class Op>
std::string DescribeRequest(const Op& op, std::string_view server, std::string_view action) {
  return Concat("after ", op.waits() ? "the answer and " : "",
                std::chrono::milliseconds(op.delay_ms()), ", on ", server, ": ", action);
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_DESCRIBE_H_
