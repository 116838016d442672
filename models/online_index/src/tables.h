// Changes the schema, and spreads it among the nodes.

#ifndef DETSIM_ONLINE_INDEX_TABLES_H_
#define DETSIM_ONLINE_INDEX_TABLES_H_

#include "absl/status/status.h"
#include "context.h"
#include "detsim/rpc.h"

namespace detsim::online_index {

inline constexpr Method<Schema, Done> kAnnounceSchema{"announce schema"};

absl::Status HandleCreateTable(const Context& context, const CreateTable& request,
                               TableChanged& reply);
absl::Status HandleUpdateTable(const Context& context, const UpdateTable& request,
                               TableChanged& reply);

// Learns the stored schema.
absl::Status PullSchema(const Context& context);
// Does so now and then, until interrupted.
void PollSchema(const Context& context);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_TABLES_H_
