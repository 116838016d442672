#include "workload.h"

#include <chrono>

#include "detsim/scenarios/describe.h"
#include "detsim/scenarios/draw.h"

namespace detsim::repair {
namespace {

using std::chrono::milliseconds;
using workload::Op;
using workload::Setup;

constexpr std::uint32_t kMaxNodes = 16;
// A repair that outlasts the worker's timeout of 30 minutes could never finish.
constexpr std::uint32_t kMaxDelayMs = 15 * 60'000;

std::uint32_t NodesIn(const Setup& setup) { return 1 + setup.extra_nodes(); }
std::uint32_t RunsIn(const Setup& setup) { return setup.second_run() ? 2 : 1; }

// Most repairs span a tick or two. Some outlast a slice of the worker's wait, and a few its lease.
std::uint32_t DrawRepairMs(Dice& dice) {
  if (dice.OneIn(64)) return dice.Below(kMaxDelayMs);
  return dice.Below(dice.OneIn(12) ? 150'000 : 20'000);
}

Setup DrawSetup(Dice& dice, const Parameters& /*parameters*/) {
  Setup setup;
  setup.set_extra_nodes(dice.Below(dice.OneIn(16) ? 7 : 3));
  if (dice.OneIn(3)) setup.set_extra_replicas(dice.Below(NodesIn(setup)));
  setup.set_second_run(dice.OneIn(4));
  setup.set_second_reaper(dice.OneIn(2));
  if (setup.second_reaper()) setup.set_second_reaper_phase_ms(dice.Below(10'000));
  setup.set_legacy_nodes(dice.OneIn(5));
  setup.set_nodes_may_start_late(dice.OneIn(8));
  setup.set_punctual(dice.OneIn(4));
  return setup;
}

Setup DrawTimestamps(Dice& dice, const Parameters& parameters) {
  Setup setup = DrawSetup(dice, parameters);
  setup.set_calm(setup.punctual() && dice.OneIn(3));
  return setup;
}

Setup DrawUpgrade(Dice& dice, const Parameters& parameters) {
  Setup setup = DrawSetup(dice, parameters);
  setup.set_upgrade_from(static_cast<Setup::Release>(dice.Below(Setup::Release_ARRAYSIZE)));
  setup.set_upgrade_after_ms(dice.Below(90'000));
  setup.set_page_size(dice.UpTo(3));
  return setup;
}

Op DrawSegment(Dice& dice, const Setup& setup) {
  Op op;
  Op::Segment& segment = *op.mutable_segment();
  segment.set_run(dice.Below(RunsIn(setup)));
  segment.set_range(dice.Below(NodesIn(setup)));
  segment.set_nothing_to_repair(dice.OneIn(10));
  if (!segment.nothing_to_repair()) segment.set_repair_ms(DrawRepairMs(dice));
  return op;
}

// The old Reaper has been at work for a while.
Op DrawOldSegment(Dice& dice, const Setup& setup) {
  Op op = DrawSegment(dice, setup);
  if (dice.OneIn(4)) {
    op.mutable_segment()->set_leftover(
        static_cast<Op::Segment::Leftover>(dice.UpTo(Op::Segment::Leftover_MAX)));
  }
  return op;
}

Op DrawPause(Dice& dice, const Setup& setup) {
  Op op;
  op.set_delay_ms(dice.Below(20'000));
  op.mutable_pause()->set_run(dice.Below(RunsIn(setup)));
  op.mutable_pause()->set_for_ms(dice.Below(dice.OneIn(4) ? 120'000 : 30'000));
  return op;
}

Op DrawBacklog(Dice& dice, const Setup& setup) {
  Op op;
  op.set_delay_ms(dice.Below(20'000));
  op.mutable_backlog()->set_node(dice.Below(NodesIn(setup)));
  op.mutable_backlog()->set_for_ms(dice.Below(30'000));
  return op;
}

Op DrawByHand(Dice& dice, const Setup& setup) {
  Op op;
  if (dice.OneIn(2)) {
    op.mutable_read_gossip()->set_seed(dice.Below(1'000'000));
    return op;
  }
  op.set_delay_ms(dice.Below(20'000));
  op.mutable_manual_repair()->set_node(dice.Below(NodesIn(setup)));
  return op;
}

bool CanRunSetup(const Setup& setup) {
  return setup.extra_nodes() < kMaxNodes && setup.extra_replicas() <= setup.extra_nodes() &&
         setup.second_reaper_phase_ms() <= kMaxDelayMs &&
         Setup::Release_IsValid(setup.upgrade_from()) && setup.upgrade_after_ms() <= kMaxDelayMs;
}

bool CanRunOp(const Setup& setup, const Op& op) {
  if (op.delay_ms() > kMaxDelayMs) return false;
  switch (op.kind_case()) {
    case Op::kSegment:
      return op.segment().run() < RunsIn(setup) && op.segment().range() < NodesIn(setup) &&
             op.segment().repair_ms() <= kMaxDelayMs &&
             Op::Segment::Leftover_IsValid(op.segment().leftover());
    case Op::kPause:
      return op.pause().run() < RunsIn(setup) && op.pause().for_ms() <= kMaxDelayMs;
    case Op::kBacklog:
      return op.backlog().node() < NodesIn(setup) && op.backlog().for_ms() <= kMaxDelayMs;
    case Op::kManualRepair:
      return op.manual_repair().node() < NodesIn(setup);
    default:
      return op.has_read_gossip();
  }
}

std::string DescribeSetup(const Setup& setup) {
  std::string text = Concat(Counted(NodesIn(setup), setup.legacy_nodes() ? "2.1 node" : "node"),
                            setup.nodes_may_start_late() ? " that may emit START late" : "", ", ",
                            Counted(1 + setup.extra_replicas(), "replica"), ", ",
                            Counted(RunsIn(setup), "run"), ", ");
  if (setup.calm()) text += "no faults, ";
  text += Counted(setup.second_reaper() ? 2 : 1, setup.punctual() ? "punctual Reaper" : "Reaper");
  if (!setup.second_reaper()) return text;
  return Concat(text, " ", milliseconds(setup.second_reaper_phase_ms()), " apart");
}

std::string DescribeUpgrade(const Setup& setup) {
  const char* release = "1.0.0 (schema 10)";
  if (setup.upgrade_from() == Setup::RELAXED_BUILD) release = "the relaxed build (schema 10)";
  if (setup.upgrade_from() == Setup::REAPER_0_7_1) release = "0.7.1 (schema 8)";
  return Concat(DescribeSetup(setup), ", upgraded from ", release, " after ",
                milliseconds(setup.upgrade_after_ms()),
                setup.page_size() > 0 ? Concat(", pages of ", setup.page_size()) : "");
}

std::string DescribeOp(const Op& op) {
  const std::string when = op.delay_ms() ? Concat("after ", milliseconds(op.delay_ms()), ", ") : "";
  switch (op.kind_case()) {
    case Op::kSegment:
      return Concat("run ", RunIdOf(op.segment().run()), " has a segment on ",
                    NodeNameOf(op.segment().range()),
                    op.segment().nothing_to_repair()
                        ? " with nothing to repair"
                        : Concat(" that takes ", milliseconds(op.segment().repair_ms())),
                    op.segment().leftover() == Op::Segment::UNTOUCHED
                        ? ""
                        : ", left " + Op::Segment::Leftover_Name(op.segment().leftover()));
    case Op::kPause:
      return Concat(when, "pause run ", RunIdOf(op.pause().run()), " for ",
                    milliseconds(op.pause().for_ms()));
    case Op::kBacklog:
      return Concat(when, NodeNameOf(op.backlog().node()), " has a compaction backlog for ",
                    milliseconds(op.backlog().for_ms()));
    case Op::kReadGossip:
      return Concat(when, "read gossip file ", op.read_gossip().seed());
    default:
      return Concat(when, "start a manual repair on ", NodeNameOf(op.manual_repair().node()));
  }
}

WorkloadSource WorkloadsOn(Setup (*draw_setup)(Dice&, const Parameters&),
                           Op (*draw_segment)(Dice&, const Setup&),
                           std::string (*describe_setup)(const Setup&)) {
  return WorkloadGenerator<Setup, Op>()
      .Setup(DrawnBy(draw_setup))
      .Add(12, DrawnBy(draw_segment))
      .Add(4, DrawnBy(DrawPause))
      .Add(1, DrawnBy(DrawBacklog))
      .Add(2, DrawnBy(DrawByHand))
      .Length(2, "operations")
      .RequireSetup(CanRunSetup)
      .Require(CanRunOp)
      .DescribeSetup(describe_setup)
      .Describe(DescribeOp)
      .Build();
}

}  // namespace

std::vector<Parameter> WorkloadParameters() {
  return {{"operations", "The most segments, pauses, backlogs and other operations in a run", 6, 1,
           200}};
}

WorkloadSource TimestampWorkloads() {
  return WorkloadsOn(DrawTimestamps, DrawSegment, DescribeSetup);
}
WorkloadSource UpgradeWorkloads() {
  return WorkloadsOn(DrawUpgrade, DrawOldSegment, DescribeUpgrade);
}

}  // namespace detsim::repair
