#ifndef KV_CLIENT_H_
#define KV_CLIENT_H_

#include <string>

#include "detsim/env.h"
#include "protocol.h"

namespace kv {

// Calls are retried until they succeed, and fail only if the task is interrupted.
class Client {
 public:
  Client(detsim::Env& env, const Cluster& cluster);

  absl::Status Append(const std::string& key, const std::string& text) const;
  absl::StatusOr<std::string> Get(const std::string& key) const;

 private:
  detsim::Env& env_;
  detsim::RpcClient primary_;
  detsim::RpcClient backup_;
};

}  // namespace kv

#endif  // KV_CLIENT_H_
