#ifndef DETSIM_BUCKET_CLIENT_H_
#define DETSIM_BUCKET_CLIENT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "detsim/bucket/wire.pb.h"
#include "detsim/env.h"
#include "detsim/rpc.h"

namespace detsim::bucket {

inline constexpr std::uint16_t kPort = 4443;

// The writes. Moving an object is a copy and then a delete.
WriteRequest Put(std::string name, std::string data);
WriteRequest Copy(std::string source, std::string name);
WriteRequest Delete(std::string name);
// Changes only the metageneration if the object is already so.
WriteRequest SetHold(std::string name, bool held);
WriteRequest Touch(std::string name);

// Whether the same request may succeed if it is sent again.
bool IsTransient(const absl::Status& status);

// Talks to the bucket whose host has its name. Each call is one request, is never retried, and
// blocks until it is answered. `label` says what the request is for ("upload file"). Any number
// of tasks may share a client. Calls fail with:
//
//   PERMISSION_DENIED   403: a hold or the retention period forbids the delete or overwrite
//   NOT_FOUND           404: no such object
//   FAILED_PRECONDITION 412: the generation or the metageneration does not match
//   INVALID_ARGUMENT    400: the write is malformed or has expired
//   UNAUTHENTICATED     401: the credentials were not accepted, and nothing was written
//   RESOURCE_EXHAUSTED  429: nothing was written
//   UNAVAILABLE         503: a write may have been applied
//   DEADLINE_EXCEEDED   after 5 s: a write has been applied, will be, or never will
class Client {
 public:
  Client(Env& env, std::string_view bucket) : rpc_(env, bucket, kPort) {}

  // A read fills its third argument, which keeps its memory if it is used again.
  absl::Status Stat(const Label& label, const std::string& name, Metadata& metadata,
                    Location where = Location::current()) const;
  absl::Status Get(const Label& label, const std::string& name, Content& content,
                   Location where = Location::current()) const;
  // One page, in name order. The pages of a listing share no snapshot.
  absl::Status List(const Label& label, const ListRequest& request, Page& page,
                    Location where = Location::current()) const;

  absl::Status Execute(const Label& label, const WriteRequest& write,
                       Location where = Location::current()) const;

 private:
  RpcClient rpc_;
};

}  // namespace detsim::bucket

#endif  // DETSIM_BUCKET_CLIENT_H_
