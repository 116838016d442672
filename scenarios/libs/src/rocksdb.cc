// RocksDB with concurrent writers, flushes and compaction, under kills and power loss.

#include <rocksdb/c.h>

#include <algorithm>
#include <array>
#include <string>
#include <thread>
#include <vector>

#include "detsim/posix.h"
#include "detsim/scenario.h"

namespace detsim::rocksdb_scenario {
namespace {

constexpr int kWriters = 2;
constexpr int kWritesEach = 12;
constexpr std::size_t kValueBytes = 6000;
constexpr std::size_t kSmallestWriteBuffer = 65'536;

class Store {
 public:
  Store(Sim& sim, bool sync) : sim_(sim), sync_(sync) {}

  // One life of the process: recovers, checks, and goes on with the writes.
  void Run() {
    rocksdb_options_t* const options = rocksdb_options_create();
    rocksdb_options_set_create_if_missing(options, 1);
    rocksdb_options_set_write_buffer_size(options, kSmallestWriteBuffer);
    rocksdb_options_set_max_file_opening_threads(options, 2);
    char* error = nullptr;
    rocksdb_t* const db = rocksdb_open(options, "/rocksdb-data", &error);
    if (error != nullptr) sim_.Fail("database-opens", error);
    sim_.Sometimes("recovered acknowledged writes", std::ranges::max(acknowledged_) > 0);
    CheckAcknowledged(db);
    {
      std::vector<std::jthread> writers;
      writers.reserve(kWriters);
      for (int i = 0; i < kWriters; ++i) writers.emplace_back([&, i] { Write(db, i); });
    }
    rocksdb_compact_range(db, nullptr, 0, nullptr, 0);
    CheckAcknowledged(db);
    rocksdb_close(db);
    rocksdb_options_destroy(options);
    finished_ = true;
  }

  absl::Status Finished() const {
    return finished_ ? absl::OkStatus() : absl::UnknownError("the writers have not finished");
  }

 private:
  // The writers' keys interleave, so that their tables overlap and must be merged.
  static std::string KeyOf(int writer, int number) { return Concat("key-", number, "-", writer); }
  static std::string ValueOf(const std::string& key) { return key + std::string(kValueBytes, '.'); }

  void Write(rocksdb_t* db, int writer) {
    rocksdb_writeoptions_t* const options = rocksdb_writeoptions_create();
    rocksdb_writeoptions_set_sync(options, sync_ ? 1 : 0);
    for (int& number = acknowledged_[writer]; number < kWritesEach; ++number) {
      const std::string key = KeyOf(writer, number);
      const std::string value = ValueOf(key);
      char* error = nullptr;
      rocksdb_put(db, options, key.data(), key.size(), value.data(), value.size(), &error);
      if (error != nullptr) sim_.Fail("writes-succeed", error);
    }
    rocksdb_writeoptions_destroy(options);
  }

  void CheckAcknowledged(rocksdb_t* db) {
    rocksdb_readoptions_t* const options = rocksdb_readoptions_create();
    for (int writer = 0; writer < kWriters; ++writer) {
      for (int number = 0; number < acknowledged_[writer]; ++number) {
        const std::string key = KeyOf(writer, number);
        char* error = nullptr;
        std::size_t size = 0;
        char* const value = rocksdb_get(db, options, key.data(), key.size(), &size, &error);
        if (value == nullptr || std::string_view(value, size) != ValueOf(key)) {
          const char* const found = value != nullptr ? "another value" : "nothing";
          sim_.Fail("acknowledged-writes-survive",
                    Concat(key, " was acknowledged, but reading it gives ",
                           error != nullptr ? error : found));
        }
        rocksdb_free(value);
      }
    }
    rocksdb_readoptions_destroy(options);
  }

  Sim& sim_;
  const bool sync_;
  std::array<int, kWriters> acknowledged_ = {};  // As the writers' clients would remember it.
  bool finished_ = false;
};

void Build(Sim& sim, const RunInput& input) {
  using std::chrono::seconds;
  Store& store = sim.Make<Store>(sim, input.variant != "sync-off");
  sim.AddNode("db", posix::Process([&store] { store.Run(); })).ConfigureDisk({.journaled = true});
  sim.Allow((PowerLosses() | Crashes() | Stalls()).UpTo(seconds(1)));
  sim.HealAfter(seconds(2));
  sim.Eventually("writers-finish", seconds(60), [&store] { return store.Finished(); });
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
