// What a test can see of a cluster from outside. Views are valid only during the callback.

#ifndef DETSIM_OBSERVE_H_
#define DETSIM_OBSERVE_H_

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <typeinfo>

#include "absl/status/status.h"
#include "detsim/env.h"

namespace detsim {
namespace internal {

bool HasType(const google::protobuf::Message* message, const std::type_info& type);

}  // namespace internal

// A message as it is sent, before the network has decided its fate.
struct SentMessage {
  std::string_view from;
  std::string_view to;
  std::string_view label;  // A reply has its request's.
  bool is_reply = false;
  std::string_view payload;
  Meaning meaning;

  // The body of an RPC request, reply or one-way message, if it is a `Body`. Otherwise null.
  template <class Body>
  const Body* As() const {
    // Observers try several types on every message, and a cast that fails is slow.
    if (std::is_final_v<Body> && !internal::HasType(meaning.body, typeid(Body))) return nullptr;
    return dynamic_cast<const Body*>(meaning.body);
  }
};

struct LogLine {
  std::string_view node;
  std::string_view task;
  Severity severity;
  std::string_view text;
};

struct GaugeReading {
  std::string_view node;
  std::string_view name;
  std::int64_t value;
};

}  // namespace detsim

#endif  // DETSIM_OBSERVE_H_
