// Validates requests that change the schema. FirstSchema, of server.h, belongs here too.

#ifndef DETSIM_ONLINE_INDEX_DEFINITIONS_H_
#define DETSIM_ONLINE_INDEX_DEFINITIONS_H_

#include "absl/status/statusor.h"
#include "detsim/online_index/api.pb.h"
#include "detsim/online_index/behaviour.h"

namespace detsim::online_index {

// The next version of `schema`, with one global index more or one fewer, or the refusal.
absl::StatusOr<Schema> NextSchema(Schema schema, const UpdateTable& request,
                                  const Behaviour& behaviour);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_DEFINITIONS_H_
