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

constexpr int kTries = 3;

template <class Statement>
auto WithRetries(Statement statement) {
  for (int tries = 1;; ++tries) {
    auto result = statement();
    if (result.ok() || !IsTransient(result.status()) || tries == kTries) return result;
  }
}

template <class Record>
absl::StatusOr<std::vector<Record>> Select(
    const cassandra::Decoder<Record>& decoder, const cassandra::Client& client, const Label& label,
    const cassandra::Query& query, std::optional<std::string_view> clustering = std::nullopt) {
  const auto answer = WithRetries([&] { return client.Fetch(label, query, clustering); });
  if (!answer.ok()) return answer.status();
  return decoder.Decode(*answer);
}

template <class Record>
absl::StatusOr<Record> GetExisting(const cassandra::Decoder<Record>& decoder,
                                   const cassandra::Client& client, const Label& label,
                                   const cassandra::Key& key) {
  DETSIM_ASSIGN_OR_RETURN(
      std::vector<Record> found,
      Select(decoder, client, label, {key.table, key.partition}, key.clustering));
  if (found.empty()) return absl::NotFoundError(Concat(label.text(), " found no row"));
  return std::move(found.front());
}

std::uint32_t NumberOf(const Row& row) { return NumberIn(row.partition); }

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
    : env_(env),
      behaviour_(behaviour),
      page_size_(config.page_size),
      client_(env, config.cassandra),
      runs_(DecodeRun),
      segments_(DecodeSegment),
      numbers_(NumberOf) {}

absl::StatusOr<Run> Store::ReadRun(RunId id) const {
  return GetExisting(runs_, client_, "read run", {kRuns, Concat(id)});
}

absl::StatusOr<std::vector<Run>> Store::ListRuns() const {
  return Select(runs_, client_, "list runs", {.table = kRuns, .consistency = Consistency::kOne});
}

absl::StatusOr<bool> Store::FinishRun(RunId id) const {
  DETSIM_ASSIGN_OR_RETURN(
      const Outcome outcome,
      Apply("finish run", TransitionOf(id, RunState::kRunning, RunState::kDone)));
  return outcome.applied;
}

absl::StatusOr<Segment> Store::ReadSegment(const Label& label, RunId run, SegmentId id) const {
  DETSIM_ASSIGN_OR_RETURN(Segment segment, GetExisting(segments_, client_, label,
                                                       {kSegments, Concat(run), Concat(id)}));
  DETSIM_RETURN_IF_ERROR(Check(segment));
  return segment;
}

absl::StatusOr<std::vector<Segment>> Store::ListSegments(RunId run) const {
  DETSIM_ASSIGN_OR_RETURN(
      std::vector<Segment> segments,
      Select(segments_, client_, "list segments",
             {.table = kSegments, .partition = Concat(run), .consistency = Consistency::kOne}));
  for (const Segment& segment : segments) DETSIM_RETURN_IF_ERROR(Check(segment));
  return segments;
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
  DETSIM_ASSIGN_OR_RETURN(const std::vector<SegmentId> leased,
                          Select(numbers_, client_, "list leases",
                                 {.table = kLeases, .consistency = Consistency::kOne}));
  return std::set<SegmentId>(leased.begin(), leased.end());
}

absl::Status Store::SaveHeartbeat(std::string_view process, Duration lasts) const {
  return Apply("save heartbeat", cassandra::Insert({kProcesses, process}).Ttl(lasts)).status();
}

absl::StatusOr<std::size_t> Store::CountProcesses() const {
  DETSIM_ASSIGN_OR_RETURN(const auto rows,
                          Select(numbers_, client_, "count processes",
                                 {.table = kProcesses, .consistency = Consistency::kOne}));
  return rows.size();
}

absl::StatusOr<int> Store::SchemaVersion() const {
  DETSIM_ASSIGN_OR_RETURN(const auto scripts,
                          Select(numbers_, client_, "read schema version", {.table = kMigrations}));
  return scripts.empty() ? 0 : static_cast<int>(std::ranges::max(scripts));
}

absl::Status Store::RecordScript(int script) const {
  return Apply("record script", WriteOfScript(script)).status();
}

absl::StatusOr<std::vector<Segment>> Store::ScanRawSegments() const {
  std::vector<Segment> segments;
  cassandra::Query query{.table = kSegments, .limit = page_size_};
  std::vector<Row> page;  // The query points into it.
  while (true) {
    DETSIM_ASSIGN_OR_RETURN(page,
                            WithRetries([&] { return client_.Read("scan segments", query); }));
    for (const Row& row : page) segments.push_back(DecodeSegment(row));
    if (page.size() < page_size_) return segments;
    query.after_token = cassandra::TokenOf(page.back().partition);
    query.after = page.back().clustering;
  }
}

absl::Status Store::WriteTimes(const Segment& before, const Segment& after) const {
  return Replace("fix up times", WriteOfTimes(after), before, after);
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
  // A retry is refused if an earlier try was applied. The refusal shows the condition's cells.
  if (outcome.current && outcome.current->text() == Unchanged(after).text())
    return absl::OkStatus();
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
