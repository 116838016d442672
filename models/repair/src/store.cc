#include "store.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "detsim/repair/schema.h"
#include "detsim/status_macros.h"

namespace detsim::repair {
namespace {

using cassandra::Consistency;
using cassandra::Outcome;
using cassandra::Row;
using Rows = std::vector<Row>;

constexpr int kTries = 3;
constexpr std::uint32_t kRowsPerPage = 500;

template <class Statement>
auto WithRetries(Statement statement) {
  for (int tries = 1;; ++tries) {
    auto result = statement();
    if (!IsTransient(result.status()) || tries == kTries) return result;
  }
}

bool SameRow(const Row& a, const Row& b) {
  return a.cells.text() == b.cells.text() && a.clustering == b.clustering &&
         a.partition == b.partition;
}

cassandra::Cells OwnedBy(const Lease& lease) {
  cassandra::Cells cells;
  cells.Set("owner", lease.owner);
  return cells;
}

cassandra::Write WriteOfLease(const Lease& lease) {
  cassandra::Write write = cassandra::Update({kLeases, Concat(lease.segment)}, OwnedBy(lease));
  write.Ttl(kLeaseTime);
  return write;
}

}  // namespace

Store::Store(Env& env, const Config& config, const Behaviour& behaviour)
    : env_(env), behaviour_(behaviour), client_(env, config.cassandra) {}

absl::StatusOr<Run> Store::ReadRun(RunId id) const {
  DETSIM_ASSIGN_OR_RETURN(const Row row, GetExisting("read run", {kRuns, Concat(id)}));
  return DecodeRun(row);
}

absl::StatusOr<std::vector<Run>> Store::ListRuns() const {
  DETSIM_ASSIGN_OR_RETURN(const Rows rows,
                          Select("list runs", {.table = kRuns, .consistency = Consistency::kOne}));
  std::vector<Run> runs(rows.size());
  std::ranges::transform(rows, runs.begin(), DecodeRun);
  return runs;
}

absl::StatusOr<bool> Store::FinishRun(RunId id) const {
  DETSIM_ASSIGN_OR_RETURN(
      const Outcome outcome,
      Apply("finish run", TransitionOf(id, RunState::kRunning, RunState::kDone)));
  return outcome.applied;
}

absl::StatusOr<Segment> Store::ReadSegment(const Label& label, RunId run, SegmentId id) const {
  DETSIM_ASSIGN_OR_RETURN(const Row row, GetExisting(label, {kSegments, Concat(run), Concat(id)}));
  Segment segment = DecodeSegment(row);
  DETSIM_RETURN_IF_ERROR(Check(segment));
  return segment;
}

absl::Status Store::ListSegments(RunId run, Listing& listing) const {
  DETSIM_ASSIGN_OR_RETURN(Rows rows, Select("list segments", {.table = kSegments,
                                                              .partition = Concat(run),
                                                              .consistency = Consistency::kOne}));
  listing.segments.resize(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i < listing.rows.size() && SameRow(rows[i], listing.rows[i])) continue;
    listing.segments[i] = DecodeSegment(rows[i]);
  }
  listing.rows = std::move(rows);
  for (const Segment& segment : listing.segments) DETSIM_RETURN_IF_ERROR(Check(segment));
  return absl::OkStatus();
}

absl::Status Store::WriteSegment(const Label& label, const Lease& lease, const Segment& before,
                                 const Segment& after) const {
  DETSIM_RETURN_IF_ERROR(Check(after));
  DETSIM_RETURN_IF_ERROR(Renew(lease));
  const bool clear_end = after.state == SegmentState::kNotStarted ? behaviour_.reset_clears_end
                                                                  : behaviour_.advance_clears_end;
  return Replace(label, WriteOf(after, clear_end), before, after);
}

absl::StatusOr<bool> Store::Take(const Lease& lease) const {
  DETSIM_ASSIGN_OR_RETURN(const Outcome outcome,
                          Apply("take lease", WriteOfLease(lease).IfNotExists()));
  return outcome.applied;
}

absl::Status Store::Renew(const Lease& lease) const {
  return ApplyAsOwner("renew lease", lease, WriteOfLease(lease));
}

absl::Status Store::TakeOrRenew(const Lease& lease) const {
  DETSIM_ASSIGN_OR_RETURN(const bool taken, Take(lease));
  return taken ? absl::OkStatus() : Renew(lease);
}

absl::Status Store::Release(const Lease& lease) const {
  return ApplyAsOwner("release lease", lease, cassandra::Delete({kLeases, Concat(lease.segment)}));
}

absl::StatusOr<std::set<SegmentId>> Store::ListLeases() const {
  DETSIM_ASSIGN_OR_RETURN(
      const Rows rows, Select("list leases", {.table = kLeases, .consistency = Consistency::kOne}));
  std::set<SegmentId> leased;
  for (const Row& row : rows) leased.insert(NumberIn(row.partition));
  return leased;
}

absl::Status Store::SaveHeartbeat(std::string_view process, Duration lasts) const {
  return Apply("save heartbeat", cassandra::Insert({kProcesses, process}).Ttl(lasts)).status();
}

absl::StatusOr<std::size_t> Store::CountProcesses() const {
  DETSIM_ASSIGN_OR_RETURN(
      const Rows rows,
      Select("count processes", {.table = kProcesses, .consistency = Consistency::kOne}));
  return rows.size();
}

absl::StatusOr<int> Store::SchemaVersion() const {
  DETSIM_ASSIGN_OR_RETURN(const Rows rows, Select("read schema version", {.table = kMigrations}));
  std::uint32_t version = 0;
  for (const Row& row : rows) version = std::max(version, NumberIn(row.partition));
  return static_cast<int>(version);
}

absl::Status Store::RecordScript(int script) const {
  return Apply("record script", WriteOfScript(script)).status();
}

absl::StatusOr<std::vector<Segment>> Store::ScanRawSegments() const {
  std::vector<Segment> segments;
  cassandra::Query query{.table = kSegments, .limit = kRowsPerPage};
  Rows page;  // The query points into it.
  while (true) {
    DETSIM_ASSIGN_OR_RETURN(page, Select("scan segments", query));
    for (const Row& row : page) segments.push_back(DecodeSegment(row));
    if (page.size() < kRowsPerPage) return segments;
    query.after_token = cassandra::TokenOf(page.back().partition);
    query.after = page.back().clustering;
  }
}

absl::Status Store::WriteTimes(const Segment& before, const Segment& after) const {
  return Replace("fix up times", WriteOfTimes(after), before, after);
}

absl::StatusOr<Rows> Store::Select(const Label& label, const cassandra::Query& query) const {
  return WithRetries([&] { return client_.Read(label, query); });
}

absl::StatusOr<Row> Store::GetExisting(const Label& label, const cassandra::Key& key) const {
  DETSIM_ASSIGN_OR_RETURN(std::optional<Row> row,
                          WithRetries([&] { return client_.Get(label, key); }));
  if (!row) return absl::NotFoundError(Concat(label.text(), " found no row"));
  return *std::move(row);
}

absl::StatusOr<Outcome> Store::Apply(const Label& label, const cassandra::Write& write) const {
  return WithRetries([&] { return client_.CompareAndSet(label, write); });
}

absl::Status Store::ApplyAsOwner(const Label& label, const Lease& lease,
                                 cassandra::Write write) const {
  DETSIM_ASSIGN_OR_RETURN(const Outcome outcome, Apply(label, write.If(OwnedBy(lease))));
  if (outcome.applied) return absl::OkStatus();
  return absl::AbortedError(Concat("cannot ", label.text(), ": ", lease.owner, " does not own it"));
}

absl::Status Store::Replace(const Label& label, cassandra::Write write, const Segment& before,
                            const Segment& after) const {
  if (behaviour_.conditional_writes) write.If(Unchanged(before));
  DETSIM_ASSIGN_OR_RETURN(const Outcome outcome, Apply(label, write));
  if (outcome.applied) return absl::OkStatus();
  // A retry is refused if an earlier try was applied without a reply.
  const Row current{Concat(after.run), Concat(after.id),
                    outcome.current.value_or(cassandra::Cells())};
  if (DecodeSegment(current) == after) return absl::OkStatus();
  env_.Sometimes("a stale segment write is refused");
  return absl::AbortedError(Concat("cannot ", label.text(), ": the row has changed"));
}

absl::Status Store::Check(const Segment& segment) const {
  absl::Status status = CheckPreconditions(segment);
  if (status.ok() || behaviour_.enforce_preconditions) return status;
  env_.Log(Severity::kWarning, status.message());
  return absl::OkStatus();
}

}  // namespace detsim::repair
