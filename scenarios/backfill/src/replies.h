#ifndef DETSIM_BACKFILL_REPLIES_H_
#define DETSIM_BACKFILL_REPLIES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/backfill/api.pb.h"
#include "detsim/cassandra/storage.h"
#include "detsim/scenarios/audited.h"
#include "detsim/sim.h"
#include "workers.h"

namespace detsim::backfill {

// Whether the answer says that the request has changed nothing.
bool IsRefusal(const absl::Status& status);

// replies-truthful: holds the servers to what they tell their clients. Make it with Sim::Make.
class Replies {
 public:
  Replies(Sim& sim, cassandra::Storage& storage, Workers& workers);

  // Call one of these just before a request is sent, and its result with the answer.
  template <class Reply>
  using Judge = std::function<void(const absl::StatusOr<Reply>&)>;
  Judge<Done> Expect(const WriteItem& request);
  Judge<Items> Expect(const GetItem& request);
  Judge<Done> Expect(const AddIndex& request);
  Judge<Done> Expect(const DeleteIndex& request);
  Judge<Items> Expect(const ReadIndex& request);
  Judge<Done> Expect(const EnableTtl& request);

  void JudgeMalformed(std::string_view flaw, const absl::Status& answer);

  // The servers' writes update the indexes themselves, so no index stands against TTL.
  void ExpectNoPropagationDelay() { delayed_propagation_ = false; }

  Workers& workers() { return workers_; }

 private:
  // The reference model: an item is its attributes, and an index's name stands for an index.
  using Attributes = std::optional<std::string>;
  struct Named {
    friend bool operator==(const Named&, const Named&) = default;

    std::string id;  // Empty if the name is free.
    std::string definition;
  };
  using Key = std::pair<std::string, std::string>;  // A table, and an item's key or a name.

  static Named NamedIn(const cassandra::Row* row);
  Audited<Attributes>& ItemAt(const Key& key);
  Audited<Named>& NameAt(const Key& key);
  void OnRowChange(const cassandra::RowChange& change);

  // Judges a request for another account's table, and is empty for any other.
  template <class Reply, class Request>
  Judge<Reply> ExpectIntruder(const Request& request);
  // What is wrong with the rows that a read of an ACTIVE index gave, or nothing.
  std::string FlawInRows(const ReadIndex& request, const Items& reply, bool nothing_changed);
  void Fail(std::string_view request, const absl::Status& answer, std::string_view but,
            Location where = Location::current());

  Sim& sim_;
  const cassandra::Storage& storage_;
  Workers& workers_;
  bool delayed_propagation_ = true;
  std::map<Key, Audited<Attributes>> items_;
  std::map<Key, Audited<Named>> names_;
  std::set<std::string> activated_;    // Ids.
  std::uint64_t catalog_changes_ = 0;  // Indexes added or deleted.
  std::uint64_t index_changes_ = 0;    // To any index's row, table or rows.
};

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_REPLIES_H_
