// Deviations and messages in the system's own words.

#ifndef DETSIM_RECORD_WORDING_H_
#define DETSIM_RECORD_WORDING_H_

#include <cstdint>
#include <string>

#include "network/message.h"

namespace detsim::internal {

class World;

// "Notification{type: START command: 1}", an error, or the bytes.
std::string WordPayload(const Outgoing& message);

std::string WordAtSend(const World& world, const Outgoing& message, const Outcome& outcome);
std::string WordAtStep(const TaskState& task, const Outcome& outcome);
std::string WordClockFault(const NodeState& node, const Outcome& outcome);
std::string WordChoice(const TaskState& task, const Visit& visit, const Outcome& outcome,
                       std::uint32_t count);
std::string WordReorder(const TaskState& first, const TaskState& picked);

}  // namespace detsim::internal

#endif  // DETSIM_RECORD_WORDING_H_
