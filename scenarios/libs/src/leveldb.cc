// LevelDB with concurrent writers and background compaction, under power loss.

#include <leveldb/db.h>

#include <memory>
#include <string>

#include "detsim/scenario.h"
#include "key_value_writers.h"
#include "recovering_node.h"

namespace detsim::leveldb_scenario {
namespace {

absl::Status StatusOf(const leveldb::Status& status) {
  return status.ok() ? absl::OkStatus() : absl::UnknownError(status.ToString());
}

class Store {
 public:
  explicit Store(bool sync) { write_options_.sync = sync; }

  absl::Status Open() {
    leveldb::Options options;
    options.create_if_missing = true;
    options.write_buffer_size = kSmallestWriteBuffer;
    leveldb::DB* opened = nullptr;
    const leveldb::Status status = leveldb::DB::Open(options, "/leveldb-data", &opened);
    db_.reset(opened);
    return StatusOf(status);
  }
  absl::Status Put(const std::string& key, const std::string& value) {
    return StatusOf(db_->Put(write_options_, key, value));
  }
  absl::Status Get(const std::string& key, std::string& value) {
    return StatusOf(db_->Get({}, key, &value));
  }
  void Compact() { db_->CompactRange(nullptr, nullptr); }

 private:
  leveldb::WriteOptions write_options_;
  std::unique_ptr<leveldb::DB> db_;
};

void Build(Sim& sim, const RunInput& input) {
  auto& writers = sim.Make<KeyValueWriters<Store>>(sim, /*writers=*/3, /*writes_each=*/10);
  const bool sync = input.variant != "sync-off";
  AddRecoveringNode(sim, "db", "writers-finish", [&writers, sync] {
    writers.Run(Store(sync));
  }).ConfigureDisk({.journaled = input.variant != "unordered-names"});
  sim.Allow((PowerLosses() | Stalls()).UpTo(std::chrono::seconds(1)));
}

const RegisterScenario kScenario({
    .name = "leveldb",
    .summary = "LevelDB with concurrent writers and background compaction, under power loss",
    .variants = {{"fixed", "reference", {}, "sync=true, on a disk that orders names as ext4 does"},
                 {"sync-off", "constructed", {"acknowledged-writes-survive"}, "sync=false"},
                 {"unordered-names",
                  "found here",
                  {"acknowledged-writes-survive", "database-opens"},
                  "sync=true, on a disk that promises no more than POSIX"}},
    .build = Build,
});

}  // namespace
}  // namespace detsim::leveldb_scenario
