// LevelDB with concurrent writers and background compaction, under power loss.

#include <leveldb/db.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "detsim/posix.h"
#include "detsim/scenario.h"

namespace detsim::leveldb_scenario {
namespace {

constexpr int kWriters = 3;
constexpr int kWritesEach = 10;
constexpr std::size_t kValueBytes = 6000;
constexpr std::size_t kSmallestWriteBuffer = 65'536;

class Store {
 public:
  Store(Sim& sim, bool sync) : sim_(sim), sync_(sync) {}

  // One life of the process: recovers, checks, and goes on with the writes.
  void Run() {
    leveldb::Options options;
    options.create_if_missing = true;
    options.write_buffer_size = kSmallestWriteBuffer;
    leveldb::DB* opened = nullptr;
    Require(leveldb::DB::Open(options, "/leveldb-data", &opened), "database-opens");
    const std::unique_ptr<leveldb::DB> db(opened);
    sim_.Sometimes("recovered acknowledged writes", std::ranges::max(acknowledged_) > 0);
    CheckAcknowledged(*db);
    {
      std::vector<std::jthread> writers;
      writers.reserve(kWriters);
      for (int i = 0; i < kWriters; ++i) writers.emplace_back([&, i] { Write(*db, i); });
    }
    db->CompactRange(nullptr, nullptr);
    CheckAcknowledged(*db);
    finished_ = true;
  }

  absl::Status Finished() const {
    return finished_ ? absl::OkStatus() : absl::UnknownError("the writers have not finished");
  }

 private:
  // The writers' keys interleave, so that their tables overlap and must be merged.
  static std::string KeyOf(int writer, int number) { return Concat("key-", number, "-", writer); }
  static std::string ValueOf(const std::string& key) { return key + std::string(kValueBytes, '.'); }

  void Require(const leveldb::Status& status, std::string_view invariant,
               Location where = Location::current()) {
    if (!status.ok()) sim_.Fail(invariant, status.ToString(), where);
  }

  void Write(leveldb::DB& db, int writer) {
    leveldb::WriteOptions options;
    options.sync = sync_;
    for (int& number = acknowledged_[writer]; number < kWritesEach; ++number) {
      const std::string key = KeyOf(writer, number);
      Require(db.Put(options, key, ValueOf(key)), "writes-succeed");
    }
  }

  void CheckAcknowledged(leveldb::DB& db) {
    for (int writer = 0; writer < kWriters; ++writer) {
      for (int number = 0; number < acknowledged_[writer]; ++number) {
        const std::string key = KeyOf(writer, number);
        std::string value;
        const leveldb::Status status = db.Get({}, key, &value);
        if (status.ok() && value == ValueOf(key)) continue;
        sim_.Fail("acknowledged-writes-survive",
                  Concat(key, " was acknowledged, but reading it gives ",
                         status.ok() ? "another value" : status.ToString()));
      }
    }
  }

  Sim& sim_;
  const bool sync_;
  std::array<int, kWriters> acknowledged_ = {};  // As the writers' clients would remember it.
  bool finished_ = false;
};

void Build(Sim& sim, const RunInput& input) {
  using std::chrono::seconds;
  Store& store = sim.Make<Store>(sim, input.variant != "sync-off");
  sim.AddNode("db", posix::Process([&store] { store.Run(); }))
      .ConfigureDisk({.journaled = input.variant != "unordered-names"});
  sim.Allow(PowerLosses().UpTo(seconds(1)) | Stalls().UpTo(seconds(1)));
  sim.HealAfter(seconds(2));
  sim.Eventually("writers-finish", seconds(60), [&store] { return store.Finished(); });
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
