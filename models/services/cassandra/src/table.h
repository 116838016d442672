#ifndef DETSIM_CASSANDRA_TABLE_H_
#define DETSIM_CASSANDRA_TABLE_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "detsim/cassandra/statement.h"
#include "stored_row.h"

namespace detsim::cassandra {

// A query, or with `only` one row of its partition.
struct Range {
  Query query;
  std::optional<std::string_view> only;
};

// Which of the latest changes to a range a replica has missed.
struct ReplicaLag {
  static constexpr int kMaxChanges = 4;

  Timestamp since = kAfterAll;  // It has all that were applied before this.
  std::uint32_t missed = 0;     // Bit 0 is the latest change, bit 1 the one before it.
};

// Rows in token order. It also keeps the versions that its last few writes replaced, which is all
// that a stale view needs.
class Table {
 public:
  using Visitor = absl::FunctionRef<void(const Row&)>;
  using ChangeVisitor = absl::FunctionRef<void(const StoredRow& before, const StoredRow& after)>;

  explicit Table(std::uint64_t id) : id_(id) {}

  // Unlike its name, it is never given to another table.
  std::uint64_t id() const { return id_; }

  void Apply(const Mutation& mutation, WriteTime time, Timestamp now, ChangeVisitor changed);

  // The timestamp of a conditional write, whose coordinator proposes `timestamp`.
  Timestamp NextBallot(const std::string& partition, Timestamp timestamp);

  // Stops replicas from lagging behind the writes so far.
  void ForgetChanges() { changes_.clear(); }

  void Scan(const Range& range, Timestamp now, ReplicaLag lag, Visitor visit) const;

  // How many changes a replica could have missed.
  int CountRecentChanges(const Range& range, Timestamp since) const {
    return static_cast<int>(RecentChanges(range, since).size());
  }

 private:
  static constexpr std::size_t kChangesKept = 16;

  struct Position {
    auto operator<=>(const Position& other) const = default;

    Token token;
    std::string_view partition;
    std::string_view clustering;
  };

  struct Entry {
    Token token;
    mutable StoredRow row;  // Its keys never change.
  };
  struct InScanOrder {
    using is_transparent = void;
    static Position Of(const Position& position) { return position; }
    static Position Of(const Entry& e) { return {e.token, e.row.partition(), e.row.clustering()}; }
    template <class A, class B>
    bool operator()(const A& a, const B& b) const {
      return Of(a) < Of(b);
    }
  };
  struct Change {
    const Entry* entry;
    StoredRow before;
    Timestamp applied;
  };
  using Changes = absl::InlinedVector<const Change*, ReplicaLag::kMaxChanges>;
  class Bounds;

  // Latest first.
  Changes RecentChanges(const Range& range, Timestamp since) const;

  // Takes a dead row out of the way of scans, once no stale read can show it.
  void Bury(const Entry& entry);

  const std::uint64_t id_;
  std::set<Entry, InScanOrder> rows_;
  std::set<Entry, InScanOrder> buried_;
  std::map<std::string, Timestamp> ballots_;  // By partition.
  std::deque<Change> changes_;                // Latest first.
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_TABLE_H_
