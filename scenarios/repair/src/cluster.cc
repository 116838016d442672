#include "cluster.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "detsim/cassandra/server.h"
#include "detsim/repair/schema.h"
#include "workload.h"

namespace detsim::repair {
namespace {

using std::chrono::milliseconds;
using std::chrono::minutes;
using std::chrono::seconds;

// On either side of Reaper's limit.
constexpr std::uint32_t kUsualCompactions = 20;
constexpr std::uint32_t kBacklogCompactions = 21;

}  // namespace

Cluster::Cluster(Sim& sim, const Workload& workload, const Behaviour& behaviour)
    : sim_(sim),
      setup_(workload.SetupAs<workload::Setup>()),
      installed_(behaviour),
      config_{.cassandra = std::string(kStorageHost),
              .ring = {.replication = 1 + setup_.extra_replicas()}},
      repair_times_{{kManualRepair, seconds(30)}},
      nodes_(1 + setup_.extra_nodes()) {
  if (setup_.page_size() > 0) config_.page_size = setup_.page_size();
  LoadStorage(workload);
  sim.AddNode(kStorageHost, [this](Env& env) { cassandra::Serve(env, storage_).IgnoreError(); });
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) AddCassandraNode(index);
  sim.OnSend([this](const SentMessage& message) {
    const auto* trigger =
        message.to.starts_with("cassandra-") ? message.As<jmx::TriggerRepair>() : nullptr;
    const std::optional<Segment> segment = trigger ? FindSegment(trigger->segment()) : std::nullopt;
    if (!segment) return;
    for (const TriggerObserver& observer : on_trigger_) observer(message, *trigger, *segment);
  });
  AddReaper("reaper", Duration::zero());
  if (setup_.second_reaper()) AddReaper("reaper-2", milliseconds(setup_.second_reaper_phase_ms()));
}

void Cluster::Upgrade(const Behaviour& behaviour) {
  installed_ = behaviour;
  upgraded_ = true;
  for (Node& reaper : reapers_) reaper.Restart();
}

std::vector<std::string> Cluster::ReplicasOf(const Segment& segment) const {
  std::vector<std::string> replicas;
  for (std::uint32_t copy = 0; copy <= setup_.extra_replicas(); ++copy) {
    replicas.push_back(NodeNameOf((segment.range + copy) % (setup_.extra_nodes() + 1)));
  }
  return replicas;
}

std::vector<Run> Cluster::Runs() const {
  std::vector<Run> runs;
  storage_.ForEach({.table = kRuns}, [&](const auto& row) { runs.push_back(DecodeRun(row)); });
  return runs;
}

std::vector<Segment> Cluster::Segments() const {
  std::vector<Segment> segments;
  storage_.ForEach({.table = kSegments},
                   [&](const auto& row) { segments.push_back(DecodeSegment(row)); });
  std::ranges::sort(segments, {}, &Segment::id);
  return segments;
}

std::optional<Segment> Cluster::FindSegment(SegmentId id) const {
  const auto run = runs_of_segments_.find(id);
  if (run == runs_of_segments_.end()) return std::nullopt;
  return DecodeSegment(storage_.Find({kSegments, Concat(run->second), Concat(id)}).value());
}

void Cluster::OnSegmentWrite(SegmentObserver observer) {
  storage_.OnRowChange([observer = std::move(observer)](const cassandra::RowChange& change) {
    if (change.table == kSegments && change.after) observer(DecodeSegment(*change.after), change);
  });
}

std::optional<Duration> Cluster::FirstRepairOf(SegmentId id) const {
  const auto found = first_repairs_.find(id);
  return found == first_repairs_.end() ? std::nullopt : std::optional(found->second);
}

Duration Cluster::RepairWork() const {
  Duration work{};
  for (const auto& [id, time] : repair_times_) {
    work += time.value_or(Duration::zero()) * 5 / 4 + 2 * kTick;
  }
  return work;
}

void Cluster::LoadStorage(const Workload& workload) {
  for (const std::string_view table : kTables) storage_.CreateTable(table);
  storage_.Load(WriteOfScript(installed_.last_script));
  storage_.Load(WriteOf(Run{RunIdOf(0)}));
  if (setup_.second_run()) storage_.Load(WriteOf(Run{RunIdOf(1)}));
  for (const Operation& operation : workload.operations) {
    const auto& op = operation.As<workload::Op>();
    if (!op.has_segment()) continue;
    const Segment segment{RunIdOf(op.segment().run()), operation.id, op.segment().range()};
    storage_.Load(WriteOf(segment));
    if (op.segment().leftover() != workload::Op::Segment::UNTOUCHED) {
      LoadLeftover(segment, op.segment().leftover());
    }
    runs_of_segments_[operation.id] = RunIdOf(op.segment().run());
    std::optional<Duration>& time = repair_times_[operation.id];
    if (!op.segment().nothing_to_repair()) time = milliseconds(op.segment().repair_ms());
  }
}

void Cluster::LoadLeftover(Segment segment, workload::Op::Segment::Leftover leftover) {
  using Op = workload::Op::Segment;
  const cassandra::Timestamp now = cassandra::ToTimestamp(sim_.WallNow());
  if (leftover != Op::NOT_STARTED_WITH_END) {
    segment.coordinator = NodeNameOf(segment.range);
    segment.state =
        leftover == Op::RUNNING_WITHOUT_START ? SegmentState::kRunning : SegmentState::kDone;
  }
  if (leftover == Op::FINISHED) segment.start = now / 1000 - 5000;
  if (leftover != Op::RUNNING_WITHOUT_START && leftover != Op::DONE_WITHOUT_TIMES)
    segment.end = now / 1000;
  if (segment.state == SegmentState::kDone) first_repairs_[segment.id] = {};
  storage_.Load(WriteOf(segment).At(now));
}

void Cluster::AddCassandraNode(std::uint32_t index) {
  CassandraNode& node = nodes_[index];
  node.options = {
      .repair_time = [this](SegmentId segment) { return repair_times_.at(segment); },
      .pending_compactions =
          [&node] { return node.backlogs > 0 ? kBacklogCompactions : kUsualCompactions; },
      .on_repaired =
          [this](const jmx::Repaired& repair) {
            repaired_.push_back(repair);
            first_repairs_.try_emplace(repair.segment, sim_.Now());
            for (const auto& observer : on_repaired_) observer(repair);
          },
      .legacy_kinds = setup_.legacy_nodes(),
      .may_start_late = setup_.nodes_may_start_late()};
  sim_.AddNode(config_.ring.nodes.emplace_back(NodeNameOf(index)),
               [&node](Env& env) { jmx::Serve(env, node.options).IgnoreError(); });
}

void Cluster::AddReaper(std::string_view name, Duration start_up) {
  reapers_.push_back(sim_.AddNode(name, [this, start_up](Env& env) {
    if (start_up > Duration::zero()) env.Sleep(start_up, "start up").IgnoreError();
    RunReaper(env, config_, installed_).IgnoreError();
  }));
}

void AllowAllFaults(Sim& sim, const workload::Setup& setup) {
  if (setup.calm()) return sim.Heal();
  const Faults hold_ups = setup.punctual() ? Pauses(kStorageHost) | Stalls(kStorageHost) |
                                                 Pauses("cassandra-*") | Stalls("cassandra-*")
                                           : Pauses() | Stalls();
  // Past the worker's timeout of 30 minutes.
  sim.Allow((MessageLoss() | Duplicates() | Delays() | Partitions() | OneWayPartitions() |
             Crashes() | hold_ups)
                .UpTo(minutes(35)));
  const std::string_view clocks = setup.punctual() ? "cassandra-*" : "*";
  sim.Allow((ClockOffsets(clocks) | ClockJumps(clocks)).UpTo(kMaxClockError) | ClockDrift(clocks));
  sim.HealAfter(minutes(12));
}

}  // namespace detsim::repair
