// Writes and queries.
//
//   Insert({"reaper.leases", "segment-3"}, Cells().Set("owner", me)).Ttl(600s).IfNotExists()
//   Delete({"reaper.leases", "segment-3"}).If(Cells().Set("owner", me))
//   Query{.table = "reaper.segments", .partition = "run-1", .consistency = Consistency::kOne}

#ifndef DETSIM_CASSANDRA_STATEMENT_H_
#define DETSIM_CASSANDRA_STATEMENT_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "detsim/cassandra/row.h"
#include "detsim/cassandra/wire.pb.h"
#include "detsim/time.h"

namespace detsim::cassandra {

// A change to one row. Per cell the highest timestamp wins. In a tie a tombstone wins, then a cell
// that expires, then the later expiry, then the greater value. Cells that a write does not name
// keep their values.
class Write {
 public:
  Write(Mutation::Kind kind, const Key& key, const Cells& cells);

  // By default a write gets its coordinator's clock as it arrives, and coordinators' clocks differ.
  // A conditional write cannot choose its timestamp. It gets one above that of the partition's last
  // conditional write, but can still lose to a plain one.
  Write& At(Timestamp timestamp);
  // The cells written become tombstones after this long.
  Write& Ttl(Duration ttl);

  // Any of these makes the write a linearizable compare-and-set.
  Write& IfExists();
  Write& IfNotExists();
  // Each of `expected` must equal the stored cell. Every cell of a missing row is null.
  Write& If(const Cells& expected);

  const Mutation& mutation() const { return mutation_; }

 private:
  Mutation mutation_;
};

// Both create a missing row. An inserted row exists even if all its cells are null.
inline Write Insert(const Key& key, const Cells& cells = {}) {
  return {Mutation::INSERT, key, cells};
}
inline Write Update(const Key& key, const Cells& cells) { return {Mutation::UPDATE, key, cells}; }
// A tombstone over the whole row.
inline Write Delete(const Key& key) { return {Mutation::DELETE, key, {}}; }

// How a conditional write went.
struct Outcome {
  bool applied = false;
  // If it was not, and the row exists: the cells that the condition names, or after IfNotExists
  // all.
  std::optional<Cells> current;
};

enum class Consistency {
  kQuorum,  // Sees every write that has been applied.
  kOne,     // May miss the latest changes to the rows read, and so go back in time.
};

// Reads one partition in clustering order, or a table in order of token and then clustering. Each
// query sees one moment, but the pages of a scan share no snapshot.
struct Query {
  std::string_view table;
  std::optional<std::string_view> partition;  // If absent, the whole table.

  // Within `partition`, the rows with after < clustering <= until.
  std::optional<std::string_view> after;
  std::optional<std::string_view> until;

  // Without `partition`, the rows with after_token < token <= until_token. If `after` is set too,
  // the scan starts with the rows of `after_token` itself that follow it, which resumes a page.
  std::optional<Token> after_token;
  std::optional<Token> until_token;

  std::uint32_t limit = 0;  // In rows. 0 is no limit.
  Consistency consistency = Consistency::kQuorum;
  bool write_times = false;
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_STATEMENT_H_
