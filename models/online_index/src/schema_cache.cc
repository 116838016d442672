#include "schema_cache.h"

namespace detsim::online_index {

SchemaCache::Pin::Pin(SchemaCache& cache) : cache_(cache) {
  const MutexLock lock(cache_.mutex_);
  schema_ = cache_.current_;
  cache_.pinned_.insert(schema_->version());
}

SchemaCache::Pin::~Pin() {
  const MutexLock lock(cache_.mutex_);
  cache_.pinned_.erase(cache_.pinned_.find(schema_->version()));
  cache_.unpinned_.NotifyAll();
}

std::shared_ptr<const Schema> SchemaCache::Current() {
  const MutexLock lock(mutex_);
  return current_;
}

void SchemaCache::Learn(const Schema& schema) {
  const MutexLock lock(mutex_);
  if (schema.version() <= current_->version()) return;
  current_ = std::make_shared<Schema>(schema);
  env_.Log(Severity::kInfo, "learned of schema version ", schema.version());
  learned_.NotifyAll();
}

absl::Status SchemaCache::AwaitNewerThan(std::int64_t version) {
  const MutexLock lock(mutex_);
  return learned_.Await(mutex_, [&] { return current_->version() > version; });
}

absl::Status SchemaCache::AwaitWritesOlderThan(std::int64_t version) {
  const MutexLock lock(mutex_);
  const auto drained = [&] { return pinned_.empty() || *pinned_.begin() >= version; };
  env_.Sometimes("a build waits for a write in flight", !drained());
  return unpinned_.Await(mutex_, drained);
}

}  // namespace detsim::online_index
