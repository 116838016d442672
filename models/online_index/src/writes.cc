#include "writes.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

#include "detsim/online_index/items.h"
#include "detsim/status_macros.h"
#include "reads.h"
#include "refusals.h"
#include "retry.h"
#include "views.h"

namespace detsim::online_index {
namespace {

constexpr Duration kForwardTimeout = std::chrono::seconds(15);
constexpr std::size_t kMaxItemBytes = std::size_t{400} * 1024;

absl::Status CheckWrite(const WriteItem& request) {
  DETSIM_RETURN_IF_ERROR(CheckItemKey(request.key()));
  if (!WriteItem::Kind_IsValid(request.kind())) {
    return ValidationException("Operation", "is none of put, update and delete");
  }
  for (const Attribute& attribute : request.set()) {
    if (attribute.name().empty() || !Type_IsValid(attribute.type())) {
      return ValidationException("Item", "each attribute needs a name and a known type");
    }
  }
  return absl::OkStatus();
}

BaseRow RowAfter(const WriteItem& request, const BaseRow& old, const Schema& schema, WallTime now) {
  BaseRow next{.live = request.kind() != WriteItem::DELETE,
               .timestamp = std::max(old.timestamp + 1, cassandra::ToTimestamp(now))};
  *next.item.mutable_key() = request.key();
  if (!next.live) return next;
  if (request.kind() == WriteItem::UPDATE) {
    for (const Attribute& attribute : old.item.attributes()) {
      const auto& removed = request.remove();
      if (std::find(removed.begin(), removed.end(), attribute.name()) != removed.end()) continue;
      *next.item.add_attributes() = attribute;
    }
  }
  for (const Attribute& attribute : request.set()) SetAttribute(next.item, attribute);
  next.PlaceAttributes(schema);
  return next;
}

}  // namespace

Writer::Writer(const Context& context)
    : context_(context),
      env_(context.env),
      mutex_(env_, "row locks"),
      row_unlocked_(env_, "row lock"),
      view_updates_(env_) {}

absl::Status Writer::Coordinate(const WriteItem& request) {
  DETSIM_RETURN_IF_ERROR(CheckWrite(request));
  const std::string& owner = OwnerOf(context_.config, request.key().partition());
  if (owner == env_.node_name()) return Apply(request);
  const CallOptions options{.timeout = kForwardTimeout,
                            .object = ObjectNamed(KeyText(request.key()))};
  return RpcClient(env_, owner, kPort).Call(kApplyWrite, request, options).status();
}

absl::Status Writer::Apply(const WriteItem& request) {
  const std::pair row(request.key().partition(), request.key().sort());
  {
    const MutexLock lock(mutex_);
    DETSIM_RETURN_IF_ERROR(
        row_unlocked_.Await(mutex_, [&] { return !locked_rows_.contains(row); }));
    locked_rows_.insert(row);
  }
  absl::Status status = ApplyUnderLock(request);
  const MutexLock lock(mutex_);
  locked_rows_.erase(row);
  row_unlocked_.NotifyAll();
  return status;
}

absl::Status Writer::ApplyUnderLock(const WriteItem& request) {
  // 1. Take the schema, and check the keys. Under the row's lock, no write of the item can have
  //    an older schema than the one before it, and so miss a view row which that one wrote.
  const SchemaCache::Pin pin(context_.schemas);
  const Schema& schema = *pin.schema();
  DETSIM_RETURN_IF_ERROR(RequireTable(schema));
  DETSIM_RETURN_IF_ERROR(CheckIndexKeys(schema, request));

  // 2. Read the old row, and log it.
  DETSIM_ASSIGN_OR_RETURN(BaseRow old, ReadBaseRow(context_, "read old row", request.key()));
  BaseRow next = RowAfter(request, old, schema, env_.WallNow());
  if (next.item.ByteSizeLong() > kMaxItemBytes) {
    return ValidationException("Item", "would be larger than ", kMaxItemBytes, " bytes");
  }
  const bool logged = context_.behaviour.log_writes;
  if (logged) {
    DETSIM_RETURN_IF_ERROR(context_.db.Execute("log write", AddLogRecord(env_.node_name(), old)));
  }

  // 3. Write the base row.
  env_.Point("before base write");
  DETSIM_RETURN_IF_ERROR(Commit(old, next));

  // 4. Update the views, without keeping the client waiting.
  const MutexLock lock(mutex_);
  view_updates_.Spawn("view-update", [this, logged, pinned = pin.schema(), old = std::move(old),
                                      next = std::move(next)] {
    env_.Point("before view update");
    if (!UpdateViews(*pinned, old, next).ok() || !logged) return;
    LogFailure(env_,
               context_.db.Execute("remove log record", RemoveLogRecord(env_.node_name(), old)));
  });
  return absl::OkStatus();
}

// A write that timed out could land behind a builder's scan, so it stays in flight until an answer
// settles it. From then on the row's timestamp has moved, and late copies of it are refused.
absl::Status Writer::Commit(const BaseRow& old, const BaseRow& next) {
  const cassandra::Write write = ReplaceBaseRow(old, next);
  cassandra::Outcome outcome;
  DETSIM_RETURN_IF_ERROR(Persist(env_, [&] {
    DETSIM_ASSIGN_OR_RETURN(outcome, context_.db.CompareAndSet("write base row", write));
    return absl::OkStatus();
  }));
  if (outcome.applied) return absl::OkStatus();
  if (outcome.current && ParseBaseRow({.cells = *outcome.current}).timestamp == next.timestamp) {
    env_.Sometimes("a base write that timed out has landed");
    return absl::OkStatus();
  }
  return absl::AbortedError("a write from before a restart has changed the item");
}

absl::Status Writer::UpdateViews(const Schema& schema, const BaseRow& old, const BaseRow& next) {
  for (const Index& index : schema.indexes()) {
    const std::vector<cassandra::Write> updates = ViewUpdates(context_.behaviour, index, old, next);
    DETSIM_RETURN_IF_ERROR(Persist(env_, [&] {
      const absl::Status status = context_.db.ExecuteBatch("update view", updates);
      return absl::IsNotFound(status) ? ConfirmDeleted(context_, index) : status;
    }));
  }
  return absl::OkStatus();
}

absl::Status Writer::ReplayLog() {
  DETSIM_ASSIGN_OR_RETURN(
      const std::vector<cassandra::Row> records,
      context_.db.Read("read log", {.table = kLogTable, .partition = env_.node_name()}));
  for (const cassandra::Row& record : records) {
    const BaseRow old = ParseLogRecord(record);
    DETSIM_ASSIGN_OR_RETURN(const BaseRow current, Fence(old.item.key()));
    env_.Sometimes("a restart finishes a logged write", current.timestamp > old.timestamp + 1);
    env_.Sometimes("a restart fences a logged write", current.timestamp == old.timestamp + 1);
    DETSIM_RETURN_IF_ERROR(UpdateViews(*context_.schemas.Current(), old, current));
    DETSIM_RETURN_IF_ERROR(
        context_.db.Execute("remove replayed record", RemoveLogRecord(env_.node_name(), old)));
  }
  return absl::OkStatus();
}

// Advances the row's timestamp, which refuses any write still on its way, and returns the row.
absl::StatusOr<BaseRow> Writer::Fence(const ItemKey& key) {
  DETSIM_ASSIGN_OR_RETURN(const BaseRow row, ReadBaseRow(context_, "read logged row", key));
  BaseRow fenced = row;
  ++fenced.timestamp;
  DETSIM_RETURN_IF_ERROR(context_.db.Execute("fence row", ReplaceBaseRow(row, fenced)));
  return fenced;
}

}  // namespace detsim::online_index
