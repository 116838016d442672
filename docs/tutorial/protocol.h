#ifndef KV_PROTOCOL_H_
#define KV_PROTOCOL_H_

#include <chrono>
#include <cstdint>
#include <string>

#include "detsim/rpc.h"
#include "kv.pb.h"

namespace kv {

inline constexpr detsim::Method<Entry, AppendReply> kAppend{"Append"};  // To the primary.
inline constexpr detsim::Method<CopyRequest, CopyReply> kCopy{"Copy"};  // To the backup.
inline constexpr detsim::Method<GetRequest, GetReply> kGet{"Get"};      // To the backup.

inline constexpr detsim::Transport kTransport = detsim::Transport::kStreams;
inline constexpr detsim::CallOptions kOneSecond = {.timeout = std::chrono::seconds(1)};

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;
};

struct Cluster {
  Endpoint primary;
  Endpoint backup;
};

}  // namespace kv

#endif  // KV_PROTOCOL_H_
