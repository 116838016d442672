#include "rpc_wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <bit>
#include <cstring>
#include <string>

#include "detsim/status_macros.h"

namespace detsim::internal {
namespace {

using google::protobuf::Message;

static_assert(std::endian::native == std::endian::little);

// The header, and room for at least `body_size` bytes after it.
inline char* StartPayload(RpcHeader header, std::size_t body_size) {
  thread_local std::string bytes;
  if (bytes.size() < sizeof header + body_size) bytes.resize(sizeof header + body_size);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes.data();
}

absl::string_view BodyOf(const Datagram& datagram) {
  return absl::string_view(datagram.payload).substr(sizeof(RpcHeader));
}

absl::Status CheckFrameSize(std::size_t size) {
  if (size <= kMaxDatagramBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Concat("a message of ", size, " bytes is past the limit of ", kMaxDatagramBytes));
}

}  // namespace

std::string_view EncodeMessage(RpcHeader header, const Message& body) {
  // Near the end of its array, a stream writes through a buffer of its own.
  constexpr std::size_t kSpareBytes = 32;
  const std::size_t size = body.ByteSizeLong();
  char* const bytes = StartPayload(header, size + kSpareBytes);
  google::protobuf::io::ArrayOutputStream array(bytes + sizeof header,
                                                static_cast<int>(size + kSpareBytes));
  google::protobuf::io::CodedOutputStream stream(&array);
  // The order of a map's entries otherwise differs from process to process.
  stream.SetSerializationDeterministic(true);
  body.SerializeWithCachedSizes(&stream);
  return {bytes, sizeof header + size};
}

std::string_view EncodeError(std::uint64_t call, const absl::Status& error) {
  const absl::string_view text = error.message();
  char* const bytes = StartPayload({call, static_cast<std::uint64_t>(error.code())}, text.size());
  return {bytes, sizeof(RpcHeader) + text.copy(bytes + sizeof(RpcHeader), text.size())};
}

std::optional<RpcHeader> HeaderOf(const Datagram& datagram) {
  RpcHeader header;
  if (datagram.payload.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, datagram.payload.data(), sizeof header);
  return header;
}

absl::Status ParseBody(const Datagram& datagram, Message& body) {
  const absl::string_view bytes = BodyOf(datagram);
  if (body.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return absl::DataLossError(
      Concat("the message from ", datagram.from.ToString(), " is not a ", body.GetTypeName()));
}

absl::Status ParseAnswer(const Datagram& answer, RpcHeader header, Message& reply) {
  if (header.method_or_code == 0) return ParseBody(answer, reply);
  return {static_cast<absl::StatusCode>(header.method_or_code), BodyOf(answer)};
}

absl::Status WriteFrame(Stream& stream, std::string_view payload, const SendOptions& options,
                        Location where) {
  DETSIM_RETURN_IF_ERROR(CheckFrameSize(payload.size()));
  const auto size = static_cast<std::uint32_t>(payload.size());
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  return stream.Write(frame += payload, kForever, options, where);
}

absl::Status ReadFrame(Stream& stream, Datagram& out, const Label& label, Location where) {
  std::uint32_t size = 0;
  out.from = stream.peer();
  out.payload.clear();
  DETSIM_RETURN_IF_ERROR(stream.ReadExactly(out.payload, sizeof size, kForever, label, where));
  std::memcpy(&size, out.payload.data(), sizeof size);
  DETSIM_RETURN_IF_ERROR(CheckFrameSize(size));
  out.payload.clear();
  return stream.ReadExactly(out.payload, size, kForever, label, where);
}

}  // namespace detsim::internal
