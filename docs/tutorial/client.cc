#include "client.h"

#include <chrono>

#include "detsim/status_macros.h"

namespace kv {
namespace {

template <class Request, class Reply>
absl::StatusOr<Reply> CallUntilAnswered(detsim::Env& env, const detsim::RpcClient& server,
                                        const detsim::Method<Request, Reply>& method,
                                        const Request& request) {
  for (;;) {
    absl::StatusOr<Reply> reply = server.Call(method, request, kOneSecond);
    if (reply.ok() || !env.Sleep(std::chrono::milliseconds(250), "back off").ok()) return reply;
  }
}

}  // namespace

Client::Client(detsim::Env& env, const Cluster& cluster)
    : env_(env),
      primary_(env, cluster.primary.host, cluster.primary.port, kTransport),
      backup_(env, cluster.backup.host, cluster.backup.port, kTransport) {}

absl::Status Client::Append(const std::string& key, const std::string& text) const {
  Entry entry;
  entry.set_id(env_.Random("entry id"));
  entry.set_key(key);
  entry.set_text(text);
  return CallUntilAnswered(env_, primary_, kAppend, entry).status();
}

absl::StatusOr<std::string> Client::Get(const std::string& key) const {
  GetRequest request;
  request.set_key(key);
  DETSIM_ASSIGN_OR_RETURN(const GetReply reply, CallUntilAnswered(env_, backup_, kGet, request));
  return reply.value();
}

}  // namespace kv
