// RocksDB with concurrent writers, flushes and compaction, under kills and power loss.

#include <rocksdb/c.h>

#include <memory>
#include <string>

#include "detsim/scenario.h"
#include "key_value_writers.h"
#include "recovering_node.h"

namespace detsim::rocksdb_scenario {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

absl::Status StatusOf(const char* error) {
  return error == nullptr ? absl::OkStatus() : absl::UnknownError(error);
}

class Store {
 public:
  explicit Store(bool sync) { rocksdb_writeoptions_set_sync(writing_.get(), sync ? 1 : 0); }

  absl::Status Open() {
    const Owned<rocksdb_options_t> options(rocksdb_options_create(), rocksdb_options_destroy);
    rocksdb_options_set_create_if_missing(options.get(), 1);
    rocksdb_options_set_write_buffer_size(options.get(), kSmallestWriteBuffer);
    rocksdb_options_set_max_file_opening_threads(options.get(), 2);
    char* error = nullptr;
    db_.reset(rocksdb_open(options.get(), "/rocksdb-data", &error));
    return StatusOf(error);
  }
  absl::Status Put(const std::string& key, const std::string& value) {
    char* error = nullptr;
    rocksdb_put(db_.get(), writing_.get(), key.data(), key.size(), value.data(), value.size(),
                &error);
    return StatusOf(error);
  }
  absl::Status Get(const std::string& key, std::string& value) {
    char* error = nullptr;
    std::size_t size = 0;
    char* const found =
        rocksdb_get(db_.get(), reading_.get(), key.data(), key.size(), &size, &error);
    if (found == nullptr) return StatusOf(error != nullptr ? error : "nothing");
    value.assign(found, size);
    rocksdb_free(found);
    return absl::OkStatus();
  }
  void Compact() { rocksdb_compact_range(db_.get(), nullptr, 0, nullptr, 0); }

 private:
  Owned<rocksdb_readoptions_t> reading_{rocksdb_readoptions_create(), rocksdb_readoptions_destroy};
  Owned<rocksdb_writeoptions_t> writing_{rocksdb_writeoptions_create(),
                                         rocksdb_writeoptions_destroy};
  Owned<rocksdb_t> db_{nullptr, rocksdb_close};
};

void Build(Sim& sim, const RunInput& input) {
  auto& writers = sim.Make<KeyValueWriters<Store>>(sim, /*writers=*/2, /*writes_each=*/12);
  const bool sync = input.variant != "sync-off";
  AddRecoveringNode(sim, "db", "writers-finish", [&writers, sync] {
    writers.Run(Store(sync));
  }).ConfigureDisk({.journaled = true});
  sim.Allow((PowerLosses() | Crashes() | Stalls()).UpTo(std::chrono::seconds(1)));
}

const RegisterScenario kScenario({
    .name = "rocksdb",
    .summary = "RocksDB with concurrent writers, flushes and compaction, under power loss",
    .variants = {{"fixed", "reference", {}, "sync=true, on a disk that orders names as ext4 does"},
                 {"sync-off", "constructed", {"acknowledged-writes-survive"}, "sync=false"}},
    .build = Build,
});

}  // namespace
}  // namespace detsim::rocksdb_scenario
