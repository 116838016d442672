// Simplifies any protobuf message, by reflection.

#ifndef DETSIM_SHRINK_MESSAGE_EDITS_H_
#define DETSIM_SHRINK_MESSAGE_EDITS_H_

#include <google/protobuf/message.h>

#include <memory>
#include <vector>

#include "absl/numeric/int128.h"

namespace detsim::internal {

// The coarse grain tells large numbers apart only by their order of magnitude.
enum class Grain { kCoarse, kFine };

// How far a message is from the empty one.
absl::uint128 WeightOf(const google::protobuf::Message& message, Grain grain);

// Copies of `message` with one field lighter each, the boldest edit of a field first. A message
// field is never cleared, so that an operation stays of its kind, and maps are left alone. The
// fine edits are those that the coarse ones leave out: of large numbers, by less than half.
std::vector<std::unique_ptr<google::protobuf::Message>> SimplerMessages(
    const google::protobuf::Message& message, Grain grain);

// A copy of `message` with all of its whole numbers halved, but for 1 and -1.
std::unique_ptr<google::protobuf::Message> Halved(const google::protobuf::Message& message);

}  // namespace detsim::internal

#endif  // DETSIM_SHRINK_MESSAGE_EDITS_H_
