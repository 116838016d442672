// A stand-in for one Google Cloud Storage bucket with a retention policy and event-based holds:
//
//   auto& storage = sim.Make<bucket::Storage>(bucket::Policy{.retention = 48h});
//   sim.AddNode("bucket-1", [&](Env& env) { bucket::Serve(env, storage).IgnoreError(); });
//
// Env::Choose decides whether a request fails, and whether a write takes effect before it does.

#ifndef DETSIM_BUCKET_SERVER_H_
#define DETSIM_BUCKET_SERVER_H_

#include "absl/status/status.h"
#include "detsim/bucket/storage.h"
#include "detsim/env.h"

namespace detsim::bucket {

// Answers on kPort until the calling task is interrupted, and returns why it stopped.
absl::Status Serve(Env& env, Storage& storage);

}  // namespace detsim::bucket

#endif  // DETSIM_BUCKET_SERVER_H_
