// Simplifies any protobuf message, by reflection.

#ifndef DETSIM_SHRINK_MESSAGE_EDITS_H_
#define DETSIM_SHRINK_MESSAGE_EDITS_H_

#include <google/protobuf/message.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace detsim::internal {

// How far a message is from the empty one.
std::uint64_t WeightOf(const google::protobuf::Message& message);

// Copies of `message` with one field lighter each, the boldest edit of a field first. A message
// field is never cleared, so that an operation stays of its kind, and maps are left alone.
std::vector<std::unique_ptr<google::protobuf::Message>> SimplerMessages(
    const google::protobuf::Message& message);

// A copy of `message` with all of its whole numbers halved, but for 1 and -1.
std::unique_ptr<google::protobuf::Message> Halved(const google::protobuf::Message& message);

}  // namespace detsim::internal

#endif  // DETSIM_SHRINK_MESSAGE_EDITS_H_
