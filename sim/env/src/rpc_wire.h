// On the wire, a header and then a protobuf body or an error's text:
//
//   request   8 bytes call id (0 for a one-way message), 8 bytes hash of the method's name
//   reply     8 bytes call id, 8 bytes status code
//
// On a stream, 4 bytes of length come before each. Numbers are little-endian.

#ifndef DETSIM_RPC_WIRE_H_
#define DETSIM_RPC_WIRE_H_

#include <google/protobuf/message.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "detsim/env.h"

namespace detsim::internal {

struct RpcHeader {
  std::uint64_t call = 0;
  std::uint64_t method_or_code = 0;
};

// The tasks of a thread share the memory of the result, so use it before blocking.
std::string_view EncodeMessage(RpcHeader header, const google::protobuf::Message& body);
std::string_view EncodeError(std::uint64_t call, const absl::Status& error);

// Empty if the datagram is too short to have one. The two below need that it has.
std::optional<RpcHeader> HeaderOf(const Datagram& datagram);
absl::Status ParseBody(const Datagram& datagram, google::protobuf::Message& body);
// The error that `answer` carries, or else its body.
absl::Status ParseAnswer(const Datagram& answer, RpcHeader header,
                         google::protobuf::Message& reply);

// Copies `payload` before it blocks.
absl::Status WriteFrame(Stream& stream, std::string_view payload, const SendOptions& options,
                        Location where);
absl::Status ReadFrame(Stream& stream, Datagram& out, const Label& label, Location where);

}  // namespace detsim::internal

#endif  // DETSIM_RPC_WIRE_H_
