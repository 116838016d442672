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

constexpr std::uint32_t kBacklogCompactions = 50;

}  // namespace

Cluster::Cluster(Sim& sim, const Workload& workload, const Behaviour& behaviour)
    : sim_(sim),
      setup_(workload.SetupAs<workload::Setup>()),
      installed_(behaviour),
      config_{.cassandra = std::string(kStorageHost),
              .ring = {.replication = 1 + setup_.extra_replicas()}},
      repair_times_{{kManualRepair, seconds(30)}},
      nodes_(1 + setup_.extra_nodes()) {
  LoadStorage(workload);
  sim.AddNode(kStorageHost, [this](Env& env) { cassandra::Serve(env, storage_).IgnoreError(); });
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) AddCassandraNode(index);
  AddReaper("reaper", Duration::zero());
  if (setup_.second_reaper()) AddReaper("reaper-2", milliseconds(setup_.second_reaper_phase_ms()));
}

void Cluster::Upgrade(const Behaviour& behaviour) {
  installed_ = behaviour;
  upgraded_ = true;
  for (Node& reaper : reapers_) reaper.Restart();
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

void Cluster::OnSegmentWrite(SegmentObserver observer) {
  storage_.OnRowChange([observer = std::move(observer)](const cassandra::RowChange& change) {
    if (change.table == kSegments && change.after) observer(DecodeSegment(*change.after), change);
  });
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
    storage_.Load(
        WriteOf(Segment{RunIdOf(op.segment().run()), operation.id, op.segment().range()}));
    std::optional<Duration>& time = repair_times_[operation.id];
    if (!op.segment().nothing_to_repair()) time = milliseconds(op.segment().repair_ms());
  }
}

void Cluster::AddCassandraNode(std::uint32_t index) {
  CassandraNode& node = nodes_[index];
  node.options = {
      .repair_time = [this](SegmentId segment) { return repair_times_.at(segment); },
      .pending_compactions = [&node] { return node.backlogs > 0 ? kBacklogCompactions : 0; },
      .on_repaired = [this](const jmx::Repaired& repair) { repaired_.push_back(repair); },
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

void AllowAllFaults(Sim& sim) {
  // Past the worker's timeout of 30 minutes.
  sim.Allow((MessageLoss() | Duplicates() | Delays() | Partitions() | OneWayPartitions() |
             Crashes() | Pauses() | Stalls())
                .UpTo(minutes(35)));
  // Past the lease of 10 minutes, which is the longest that a wall clock times.
  sim.Allow((ClockOffsets() | ClockJumps()).UpTo(minutes(12)) | ClockDrift());
  sim.HealAfter(minutes(12));
}

}  // namespace detsim::repair
