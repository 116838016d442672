// A workload for an embedded key-value store: concurrent writers, whose acknowledged writes must
// survive.

#ifndef DETSIM_SCENARIOS_LIBS_KEY_VALUE_WRITERS_H_
#define DETSIM_SCENARIOS_LIBS_KEY_VALUE_WRITERS_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "detsim/sim.h"

namespace detsim {

// With a write buffer this small, a few of the writers' values make a table.
inline constexpr std::size_t kSmallestWriteBuffer = 65'536;

// `Store` has Open(), Put(key, value) and Get(key, value), which give an absl::Status, and
// Compact().
template <class Store>
class KeyValueWriters {
 public:
  KeyValueWriters(Sim& sim, int writers, int writes_each)
      : sim_(sim), writes_each_(writes_each), acknowledged_(writers) {}

  // One life of the process.
  void Run(Store store) {
    Require(store.Open(), "database-opens");
    sim_.Sometimes("recovered acknowledged writes", std::ranges::max(acknowledged_) > 0);
    CheckAcknowledged(store);
    std::vector<std::jthread> writers(acknowledged_.size());
    for (std::size_t i = 0; i < writers.size(); ++i) {
      writers[i] = std::jthread([&, i] { Write(store, i); });
    }
    writers.clear();
    store.Compact();
    CheckAcknowledged(store);
  }

 private:
  // The writers' keys interleave, so that their tables overlap and must be merged.
  static std::string KeyOf(std::size_t writer, int number) {
    return Concat("key-", number, "-", writer);
  }
  static std::string ValueOf(const std::string& key) {
    constexpr std::size_t kPaddingBytes = 6000;
    return key + std::string(kPaddingBytes, '.');
  }

  void Require(const absl::Status& status, std::string_view invariant,
               Location where = Location::current()) {
    if (!status.ok()) sim_.Fail(invariant, Concat(status.message()), where);
  }

  void Write(Store& store, std::size_t writer) {
    for (int& number = acknowledged_[writer]; number < writes_each_; ++number) {
      const std::string key = KeyOf(writer, number);
      Require(store.Put(key, ValueOf(key)), "writes-succeed");
    }
  }

  void CheckAcknowledged(Store& store) {
    for (std::size_t writer = 0; writer < acknowledged_.size(); ++writer) {
      for (int number = 0; number < acknowledged_[writer]; ++number) {
        const std::string key = KeyOf(writer, number);
        std::string value;
        const absl::Status status = store.Get(key, value);
        if (status.ok() && value == ValueOf(key)) continue;
        sim_.Fail("acknowledged-writes-survive",
                  Concat(key, " was acknowledged, but reading it gives ",
                         status.ok() ? "another value" : status.message()));
      }
    }
  }

  Sim& sim_;
  const int writes_each_;
  std::vector<int> acknowledged_;  // By writer, as its client would remember it.
};

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_LIBS_KEY_VALUE_WRITERS_H_
