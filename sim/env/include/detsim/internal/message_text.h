#ifndef DETSIM_INTERNAL_MESSAGE_TEXT_H_
#define DETSIM_INTERNAL_MESSAGE_TEXT_H_

#include <string>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace detsim::internal {

// The message in text format on one line, with maps sorted. Use it in place of ShortDebugString,
// whose text differs between versions of protobuf and, in newer ones, between processes.
// `for_people` leaves UTF-8 unescaped, and writes repeated numbers as lists.
std::string MessageText(const google::protobuf::Message& message, bool for_people = false);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_MESSAGE_TEXT_H_
