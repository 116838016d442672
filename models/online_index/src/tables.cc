#include "tables.h"

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "definitions.h"
#include "detsim/online_index/items.h"
#include "detsim/online_index/schema.h"
#include "detsim/status_macros.h"
#include "key_storage.h"
#include "reads.h"
#include "refusals.h"
#include "retry.h"

namespace detsim::online_index {
namespace {

constexpr Duration kAnnounceTimeout = std::chrono::seconds(2);
constexpr Duration kAgreementTimeout = std::chrono::seconds(10);

// Nothing is written to a table before a schema names it, so one that a rival or a failed request
// has left under the same name is still empty.
absl::Status EnsureTable(const Context& context, std::string_view table) {
  const absl::Status status = context.db.CreateTable("create table", table);
  return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
}

// Whether `refused` is stored after all, by an earlier try of the same statement.
absl::StatusOr<bool> WasPublished(const Context& context, const Schema& refused) {
  DETSIM_ASSIGN_OR_RETURN(const Schema stored, ReadSchema(context, "read schema after refusal"));
  const std::int64_t later_changes = stored.version() - refused.version();
  if (later_changes >= stored.change_ids_size()) {
    return absl::AbortedError("too many changes have followed to tell whether this one was made");
  }
  const bool own = stored.change_ids().rbegin()[later_changes] == *refused.change_ids().rbegin();
  context.env.Sometimes("a schema is refused by its own first try", own);
  return own;
}

// False if another change came first.
absl::StatusOr<bool> Publish(const Context& context, const Schema& old, Schema next) {
  auto& ids = *next.mutable_change_ids();
  if (std::cmp_equal(ids.size(), context.config.change_ids_kept)) ids.erase(ids.begin());
  ids.Add(context.env.Random("change id"));
  for (const Index& index : next.indexes()) {
    if (index.id() <= old.last_index_id()) continue;
    DETSIM_RETURN_IF_ERROR(EnsureTable(context, ViewTable(index.id())));
  }
  context.env.Point("before publishing");
  DETSIM_ASSIGN_OR_RETURN(const cassandra::Outcome outcome,
                          context.db.CompareAndSet("publish schema", PublishSchema(next)));
  context.env.Sometimes("two schema changes race", !outcome.applied);
  if (outcome.applied || !context.behaviour.recognise_retries) return outcome.applied;
  return WasPublished(context, next);
}

absl::Status Announce(Env& env, const std::string& node, const Schema& schema) {
  const RpcClient peer(env, node, kPort);
  return env.WithTimeout(kAgreementTimeout, [&] {
    return Persist(env, [&] {
      return peer.Call(kAnnounceSchema, schema, {.timeout = kAnnounceTimeout}).status();
    });
  });
}

absl::Status AwaitAgreement(const Context& context, const Schema& schema, TableChanged& reply) {
  context.env.Point("before announcing");
  context.schemas.Learn(schema);
  const std::vector<std::string>& nodes = context.config.nodes;
  std::vector<absl::Status> answers(nodes.size());
  TaskGroup announcements(context.env);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i] == context.env.node_name()) continue;
    announcements.Spawn(Concat("announce-to-", nodes[i]),
                        [&, i] { answers[i] = Announce(context.env, nodes[i], schema); });
  }
  DETSIM_RETURN_IF_ERROR(announcements.Join());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (answers[i].ok()) continue;
    return absl::UnavailableError(
        Concat("the table has changed, but ", nodes[i], " has not confirmed it"));
  }
  reply.set_agreed_version(schema.version());
  return absl::OkStatus();
}

// Each builder erases its own state when it finds the view gone.
void DropRemovedViews(const Context& context, const Schema& old, const Schema& next) {
  for (const Index& index : old.indexes()) {
    if (FindIndex(next, index.name()) != nullptr) continue;
    LogFailure(context.env, context.db.DropTable("drop view", ViewTable(index.id())));
    LogFailure(context.env, RestoreBaseRows(context, next));
  }
}

}  // namespace

absl::Status HandleCreateTable(const Context& context, const CreateTable& request,
                               TableChanged& reply) {
  DETSIM_ASSIGN_OR_RETURN(const Schema schema, FirstSchema(request, context.behaviour));
  DETSIM_ASSIGN_OR_RETURN(const Schema old, ReadSchema(context, "read schema"));
  if (old.version() == 0) {
    DETSIM_RETURN_IF_ERROR(EnsureTable(context, kBaseTable));
    DETSIM_ASSIGN_OR_RETURN(const bool published, Publish(context, old, schema));
    if (published) return AwaitAgreement(context, schema, reply);
  }
  return ResourceInUseException("TableName", "the table already exists");
}

absl::Status HandleUpdateTable(const Context& context, const UpdateTable& request,
                               TableChanged& reply) {
  for (std::uint32_t attempt = 0; attempt < context.config.publish_attempts; ++attempt) {
    // 1. Validate.
    DETSIM_ASSIGN_OR_RETURN(const Schema old, ReadSchema(context, "read schema"));
    DETSIM_ASSIGN_OR_RETURN(const Schema next, NextSchema(old, request, context.behaviour));
    // 2. Publish.
    DETSIM_ASSIGN_OR_RETURN(const bool published, Publish(context, old, next));
    if (!published) continue;
    // 3. Await agreement.
    absl::Status agreed = AwaitAgreement(context, next, reply);
    DropRemovedViews(context, old, next);
    return agreed;
  }
  return ResourceInUseException("TableName", "other requests keep changing the table");
}

absl::Status PullSchema(const Context& context) {
  DETSIM_ASSIGN_OR_RETURN(const Schema schema, ReadSchema(context, "pull schema"));
  context.schemas.Learn(schema);
  return absl::OkStatus();
}

void PollSchema(const Context& context) {
  Duration wait = kSchemaPoll - context.config.uptime;
  while (context.env.Sleep(wait, "next schema poll").ok()) {
    LogFailure(context.env, PullSchema(context));
    wait = kSchemaPoll;
  }
}

}  // namespace detsim::online_index
