#include "workload.h"

#include <chrono>

#include "detsim/scenarios/draw.h"

namespace detsim::repair {
namespace {

using std::chrono::milliseconds;
using workload::Op;
using workload::Setup;
using Generator = WorkloadGenerator<Setup, Op>;

constexpr std::uint32_t kMostNodes = 16;
// A repair that outlasts the worker's timeout of 30 minutes could never finish.
constexpr std::uint32_t kLongestMs = 15 * 60'000;

std::uint32_t NodesIn(const Setup& setup) { return 1 + setup.extra_nodes(); }
std::uint32_t RunsIn(const Setup& setup) { return setup.second_run() ? 2 : 1; }

// Most repairs span a tick or two. Some outlast a slice of the worker's wait, and a few its lease.
std::uint32_t DrawRepairMs() {
  if (OneIn(64)) return DrawBelow(kLongestMs);
  return DrawBelow(OneIn(12) ? 150'000 : 20'000);
}

Setup DrawCluster() {
  Setup setup;
  setup.set_extra_nodes(DrawBelow(3));
  if (OneIn(3)) setup.set_extra_replicas(DrawBelow(NodesIn(setup)));
  setup.set_second_run(OneIn(4));
  setup.set_second_reaper(OneIn(2));
  if (setup.second_reaper()) setup.set_second_reaper_phase_ms(DrawBelow(10'000));
  setup.set_legacy_nodes(OneIn(5));
  setup.set_nodes_may_start_late(OneIn(8));
  return setup;
}

Setup DrawUpgrade() {
  Setup setup = DrawCluster();
  setup.set_upgrade_from(static_cast<Setup::Release>(DrawBelow(Setup::Release_ARRAYSIZE)));
  setup.set_upgrade_after_ms(DrawBelow(90'000));
  return setup;
}

void DrawSegment(const Setup& setup, Op& op) {
  Op::Segment& segment = *op.mutable_segment();
  segment.set_run(DrawBelow(RunsIn(setup)));
  segment.set_range(DrawBelow(NodesIn(setup)));
  segment.set_nothing_to_repair(OneIn(10));
  if (!segment.nothing_to_repair()) segment.set_repair_ms(DrawRepairMs());
}

void DrawPause(const Setup& setup, Op& op) {
  op.set_delay_ms(DrawBelow(20'000));
  op.mutable_pause()->set_run(DrawBelow(RunsIn(setup)));
  op.mutable_pause()->set_for_ms(DrawBelow(30'000));
}

void DrawBacklog(const Setup& setup, Op& op) {
  op.set_delay_ms(DrawBelow(20'000));
  op.mutable_backlog()->set_node(DrawBelow(NodesIn(setup)));
  op.mutable_backlog()->set_for_ms(DrawBelow(30'000));
}

void DrawManualRepair(const Setup& setup, Op& op) {
  op.set_delay_ms(DrawBelow(20'000));
  op.mutable_manual_repair()->set_node(DrawBelow(NodesIn(setup)));
}

auto OpsFrom(void (*draw)(const Setup&, Op&)) {
  return [draw](const Setup& setup) {
    return rc::gen::exec([draw, setup] {
      Op op;
      draw(setup, op);
      return op;
    });
  };
}

bool SetupCanRun(const Setup& setup) {
  return setup.extra_nodes() < kMostNodes && setup.extra_replicas() <= setup.extra_nodes() &&
         setup.second_reaper_phase_ms() <= kLongestMs &&
         Setup::Release_IsValid(setup.upgrade_from()) && setup.upgrade_after_ms() <= kLongestMs;
}

bool OpCanRun(const Setup& setup, const Op& op) {
  if (op.delay_ms() > kLongestMs) return false;
  switch (op.kind_case()) {
    case Op::kSegment:
      return op.segment().run() < RunsIn(setup) && op.segment().range() < NodesIn(setup) &&
             op.segment().repair_ms() <= kLongestMs;
    case Op::kPause:
      return op.pause().run() < RunsIn(setup) && op.pause().for_ms() <= kLongestMs;
    case Op::kBacklog:
      return op.backlog().node() < NodesIn(setup) && op.backlog().for_ms() <= kLongestMs;
    case Op::kManualRepair:
      return op.manual_repair().node() < NodesIn(setup);
    default:
      return false;
  }
}

std::string Counted(std::uint32_t count, std::string_view noun) {
  return Concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string DescribeCluster(const Setup& setup) {
  std::string text = Concat(Counted(NodesIn(setup), setup.legacy_nodes() ? "2.1 node" : "node"),
                            setup.nodes_may_start_late() ? " that may emit START late" : "", ", ",
                            Counted(1 + setup.extra_replicas(), "replica"), ", ",
                            Counted(RunsIn(setup), "run"), ", ");
  if (!setup.second_reaper()) return text + "1 Reaper";
  return Concat(text, "2 Reapers ", milliseconds(setup.second_reaper_phase_ms()), " apart");
}

std::string DescribeUpgrade(const Setup& setup) {
  const char* release = "1.0.0 (schema 10)";
  if (setup.upgrade_from() == Setup::RELAXED_BUILD) release = "the relaxed build (schema 10)";
  if (setup.upgrade_from() == Setup::REAPER_0_7_1) release = "0.7.1 (schema 8)";
  return Concat(DescribeCluster(setup), ", upgraded from ", release, " after ",
                milliseconds(setup.upgrade_after_ms()));
}

std::string DescribeOp(const Op& op) {
  const std::string when = op.delay_ms() ? Concat("after ", milliseconds(op.delay_ms()), ", ") : "";
  switch (op.kind_case()) {
    case Op::kSegment:
      return Concat("run ", RunIdOf(op.segment().run()), " has a segment on ",
                    NodeNameOf(op.segment().range()),
                    op.segment().nothing_to_repair()
                        ? " with nothing to repair"
                        : Concat(" that takes ", milliseconds(op.segment().repair_ms())));
    case Op::kPause:
      return Concat(when, "pause run ", RunIdOf(op.pause().run()), " for ",
                    milliseconds(op.pause().for_ms()));
    case Op::kBacklog:
      return Concat(when, NodeNameOf(op.backlog().node()), " has a compaction backlog for ",
                    milliseconds(op.backlog().for_ms()));
    default:
      return Concat(when, "start a manual repair on ", NodeNameOf(op.manual_repair().node()));
  }
}

WorkloadSource WorkloadsOn(Setup (*draw_setup)(), std::string (*describe_setup)(const Setup&)) {
  return Generator()
      .Setup([draw_setup](const Parameters&) { return rc::gen::exec(draw_setup); })
      .Add(12, OpsFrom(DrawSegment))
      .Add(4, OpsFrom(DrawPause))
      .Add(1, OpsFrom(DrawBacklog))
      .Add(1, OpsFrom(DrawManualRepair))
      .Length(2, OperationsParameter().name)
      .RequireSetup(SetupCanRun)
      .Require(OpCanRun)
      .DescribeSetup(describe_setup)
      .Describe(DescribeOp)
      .Build();
}

}  // namespace

Parameter OperationsParameter() {
  return {.name = "operations",
          .summary = "the most segments, pauses, backlogs and manual repairs in a run",
          .default_value = 6,
          .min = 1,
          .max = 200};
}

WorkloadSource RepairWorkloads() { return WorkloadsOn(DrawCluster, DescribeCluster); }
WorkloadSource UpgradeWorkloads() { return WorkloadsOn(DrawUpgrade, DescribeUpgrade); }

}  // namespace detsim::repair
