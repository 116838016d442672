#ifndef DETSIM_ONLINE_INDEX_SCHEMA_CACHE_H_
#define DETSIM_ONLINE_INDEX_SCHEMA_CACHE_H_

#include <cstdint>
#include <memory>
#include <set>

#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/mutex.h"
#include "detsim/online_index/api.pb.h"

namespace detsim::online_index {

// The newest schema that this node has heard of, and the older ones that writes still work with.
class SchemaCache {
 public:
  // Holds the schema that was current when a write began, and counts the write as in flight.
  class Pin {
   public:
    explicit Pin(SchemaCache& cache);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

    const std::shared_ptr<const Schema>& schema() const { return schema_; }

   private:
    SchemaCache& cache_;
    std::shared_ptr<const Schema> schema_;
  };

  explicit SchemaCache(Env& env)
      : env_(env), mutex_(env, "schema"), learned_(env, "new schema"), unpinned_(env, "drain") {}

  std::shared_ptr<const Schema> Current();
  // Ignores a schema that is not newer.
  void Learn(const Schema& schema);

  // Both fail only if interrupted.
  absl::Status AwaitNewerThan(std::int64_t version);
  absl::Status AwaitWritesOlderThan(std::int64_t version);

 private:
  Env& env_;
  Mutex mutex_;
  CondVar learned_;
  CondVar unpinned_;
  std::shared_ptr<const Schema> current_ = std::make_shared<Schema>();
  std::multiset<std::int64_t> pinned_;
};

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_SCHEMA_CACHE_H_
