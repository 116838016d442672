#include "detsim/online_index/server.h"

#include <algorithm>
#include <functional>

#include "builder.h"
#include "context.h"
#include "detsim/status_macros.h"
#include "reads.h"
#include "retry.h"
#include "ring.h"
#include "tables.h"
#include "writes.h"

namespace detsim::online_index {
namespace {

absl::Status CheckConfig(const Config& config, std::string_view node) {
  if (std::ranges::count(config.nodes, node) != 1) {
    return absl::InvalidArgumentError(Concat("nodes must list ", node, " once"));
  }
  if (config.shards == 0 || config.page_size == 0 || config.change_ids_kept == 0) {
    return absl::InvalidArgumentError("shards, page_size and change_ids_kept must be at least 1");
  }
  return absl::OkStatus();
}

void AddHandlers(RpcServer& server, const Context& context, Writer& writer) {
  server.Handle(kCreateTable, std::bind_front(HandleCreateTable, std::cref(context)));
  server.Handle(kUpdateTable, std::bind_front(HandleUpdateTable, std::cref(context)));
  server.Handle(kGetItem, std::bind_front(HandleGetItem, std::cref(context)));
  server.Handle(kReadIndex, std::bind_front(HandleReadIndex, std::cref(context)));
  server.Handle(kDescribeTable, [&](const DescribeTable&, TableDescription& reply) {
    return HandleDescribeTable(context, reply);
  });
  server.Handle(kWriteItem,
                [&](const WriteItem& request, Done&) { return writer.Coordinate(request); });
  server.Handle(kApplyWrite,
                [&](const WriteItem& request, Done&) { return writer.Apply(request); });
  server.Handle(kAnnounceSchema, [&](const Schema& schema, Done&) {
    context.schemas.Learn(schema);
    return absl::OkStatus();
  });
}

}  // namespace

const std::string& OwnerOf(const Config& config, std::string_view partition) {
  return config.nodes[Ring(config).ShardOf(cassandra::TokenOf(partition)) / config.shards];
}

absl::Status Serve(Env& env, const Config& config, const Behaviour& behaviour) {
  DETSIM_RETURN_IF_ERROR(CheckConfig(config, env.node_name()));
  SchemaCache schemas(env);
  const Context context{env, config, behaviour, schemas};
  Writer writer(context);
  RpcServer server(env, kPort);
  DETSIM_RETURN_IF_ERROR(server.status());
  AddHandlers(server, context, writer);

  // Requests wait until the node knows all that its earlier lives knew, and has ended their writes.
  DETSIM_RETURN_IF_ERROR(Persist(env, [&] { return PullSchema(context); }));
  DETSIM_RETURN_IF_ERROR(Persist(env, [&] { return writer.ReplayLog(); }));

  const Task poller = env.Spawn("schema-poll", [&] { PollSchema(context); });
  const Task builders = env.Spawn("builder", [&] { RunBuilders(context); });
  return server.Run();
}

}  // namespace detsim::online_index
