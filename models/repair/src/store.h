#ifndef DETSIM_REPAIR_STORE_H_
#define DETSIM_REPAIR_STORE_H_

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/cassandra/client.h"
#include "detsim/cassandra/decoder.h"
#include "detsim/env.h"
#include "detsim/repair/behaviour.h"
#include "detsim/repair/reaper.h"
#include "detsim/repair/segment.h"

namespace detsim::repair {

// A claim to one segment, which its owner may or may not hold at present.
struct Lease {
  SegmentId segment = 0;
  std::string owner;
};

// Whether a statement that failed like this may succeed when it is tried again.
inline bool IsTransient(const absl::Status& status) {
  return absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status);
}

// Reaper's Cassandra storage. Any number of tasks may share it.
//
// Like a driver, it tries a statement three times before it gives up with DEADLINE_EXCEEDED or
// UNAVAILABLE. A record that breaks the preconditions, whether read or about to be written, gives
// FAILED_PRECONDITION. Listings ask one replica and may be stale; all else uses a quorum.
class Store {
 public:
  Store(Env& env, const Config& config, const Behaviour& behaviour);

  // ---- Runs

  absl::StatusOr<Run> ReadRun(RunId id) const;
  absl::StatusOr<std::vector<Run>> ListRuns() const;
  // False if the run is no longer RUNNING.
  absl::StatusOr<bool> FinishRun(RunId id) const;

  // ---- Segments

  absl::StatusOr<Segment> ReadSegment(const Label& label, RunId run, SegmentId id) const;
  // One unreadable row fails the whole listing.
  absl::StatusOr<std::vector<Segment>> ListSegments(RunId run) const;
  // Checks `after`, renews the lease, and then writes. `before` is the copy that `after` was made
  // from: with conditional writes, a row that has changed since then gives ABORTED.
  absl::Status WriteSegment(const Label& label, const Lease& lease, const Segment& before,
                            const Segment& after) const;

  // ---- Leases

  // False if anyone holds the segment, even this owner.
  absl::StatusOr<bool> Take(const Lease& lease) const;
  // These give ABORTED unless the owner holds the lease.
  absl::Status Renew(const Lease& lease) const;
  absl::Status TakeOrRenew(const Lease& lease) const;
  absl::Status Release(const Lease& lease) const;
  absl::StatusOr<std::set<SegmentId>> ListLeases() const;

  // ---- Live processes

  absl::Status SaveHeartbeat(std::string_view process, Duration lasts) const;
  absl::StatusOr<std::size_t> CountProcesses() const;

  // ---- Migrations

  // The highest script recorded, or 0.
  absl::StatusOr<int> SchemaVersion() const;
  absl::Status RecordScript(int script) const;
  // The segments of all runs, at quorum, readable or not.
  absl::StatusOr<std::vector<Segment>> ScanRawSegments() const;
  // As WriteSegment, but of the two times only, unchecked and without a lease.
  absl::Status WriteTimes(const Segment& before, const Segment& after) const;

 private:
  absl::StatusOr<cassandra::Outcome> Apply(const Label& label, const cassandra::Write& write) const;
  absl::Status ApplyAsOwner(const Label& label, const Lease& lease, cassandra::Write write) const;
  absl::Status Replace(const Label& label, cassandra::Write write, const Segment& before,
                       const Segment& after) const;
  absl::Status Check(const Segment& segment) const;

  Env& env_;
  const Behaviour& behaviour_;
  const std::uint32_t page_size_;
  cassandra::Client client_;
  cassandra::Decoder<Run> runs_;
  cassandra::Decoder<Segment> segments_;
  cassandra::Decoder<std::uint32_t> numbers_;
};

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_STORE_H_
