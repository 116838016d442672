#include "workload.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include "cluster.h"
#include "detsim/scenarios/describe.h"
#include "detsim/scenarios/draw.h"

namespace detsim::holds {
namespace {

using workload::Op;
using workload::Setup;

constexpr std::uint32_t kDay = 24 * 3600;
constexpr std::uint32_t kMaxNodes = 200;
constexpr std::uint32_t kMaxCount = 64;
constexpr std::uint32_t kMaxDelaySeconds = 60 * kDay;

std::uint32_t NodesIn(const Setup& setup) { return 1 + setup.extra_nodes() + setup.dc2_nodes(); }

bool ChangesFilters(const Setup& setup) {
  return setup.mix() == Setup::BURST || setup.mix() == Setup::CROWDED;
}

// Operations come at once, within the time to resume a run, or past the retention period.
std::uint32_t DrawDelay(Dice& dice, Setup::Mix mix) {
  if (mix == Setup::CROWDED) return dice.OneIn(2) ? 0 : dice.UpTo(std::int64_t{4} * kDay);
  if (mix == Setup::BURST || dice.OneIn(mix == Setup::AGEING ? 4 : 2)) {
    return dice.OneIn(4) ? dice.UpTo(30) : 0;
  }
  if (mix == Setup::EVERYTHING && dice.OneIn(3)) return dice.UpTo(kDay);
  return dice.UpTo(dice.OneIn(16) ? 40 * kDay : 9 * kDay);
}

Setup DrawSetup(Dice& dice, const Parameters& parameters) {
  const std::int64_t most_nodes = parameters.Get("nodes");
  Setup setup;
  // A burst is the only mix in which one attempt's late requests meet the next.
  setup.set_mix(dice.OneIn(4) ? Setup::BURST : static_cast<Setup::Mix>(dice.UpTo(Setup::Mix_MAX)));
  const std::uint32_t others = dice.UpTo(dice.OneIn(6) ? most_nodes - 1 : most_nodes / 2);
  setup.set_dc2_nodes(dice.OneIn(3) ? dice.UpTo(others) : (others + 1) / 2);
  setup.set_extra_nodes(others - setup.dc2_nodes());
  // A filter needs something to leave out.
  setup.set_extra_tables(ChangesFilters(setup) ? 1 : dice.UpTo(dice.OneIn(8) ? 2 : 1));
  setup.set_toc_files(dice.OneIn(10));
  setup.set_second_bucket(setup.dc2_nodes() > 0 && dice.OneIn(4));
  setup.set_no_default_hold(dice.OneIn(4));
  if (dice.OneIn(4)) setup.set_extra_retention_days(dice.UpTo(5));
  if (dice.OneIn(3)) setup.set_extra_tasks(dice.OneIn(8) ? 2 : 1);
  const bool crowded = setup.mix() == Setup::CROWDED;
  if (crowded || dice.OneIn(3)) setup.set_extra_keep_count((crowded ? 2 : 0) + dice.UpTo(3));
  if (dice.OneIn(5)) setup.set_keep_days(dice.UpTo(10));
  setup.set_download_limit(dice.UpTo(2));
  if (dice.OneIn(5)) setup.set_batch_size(dice.UpTo(2));
  if (dice.OneIn(10)) setup.set_page_size(1 + dice.UpTo(3));
  setup.set_no_retention(dice.OneIn(crowded ? 2 : 8));
  setup.set_integer_sstables(dice.OneIn(4));
  setup.set_uneven_policies(setup.extra_tasks() > 0 && dice.OneIn(2));
  setup.set_validate_during_runs(dice.OneIn(16));
  return setup;
}

void DrawBackup(Dice& dice, const Setup& setup, Op& op) {
  Op::Backup& backup = *op.mutable_backup();
  backup.set_task(dice.UpTo(setup.extra_tasks()));
  const std::uint32_t filters = ChangesFilters(setup) ? 2 : 4;
  backup.set_skip_dc2(setup.dc2_nodes() > 0 && dice.OneIn(filters));
  backup.set_skip_ks2(setup.extra_tables() > 0 && dice.OneIn(filters));
  backup.set_skip_schema(dice.OneIn(10));
  if (!dice.OneIn(4)) backup.set_retries(3);
}

void DrawWrite(Dice& dice, const Setup& setup, Op& op) {
  op.mutable_write()->set_table(dice.UpTo(setup.extra_tables()));
  op.mutable_write()->set_compact(dice.OneIn(2));
  op.mutable_write()->set_reuse_number(setup.integer_sstables() && dice.OneIn(3));
}

void DrawOutage(Dice& dice, const Setup& setup, Op& op) {
  op.mutable_outage()->set_node(dice.UpTo(NodesIn(setup) - 1));
  op.mutable_outage()->set_seconds(dice.UpTo(dice.OneIn(4) ? 3 * kDay : 300));
}

void DrawRestore(Dice& dice, const Setup& /*setup*/, Op& op) {
  op.mutable_restore()->set_snapshot(dice.UpTo(3));
  op.mutable_restore()->set_one_to_one(dice.OneIn(2));
}

void DrawIntrusion(Dice& dice, const Setup& /*setup*/, Op& op) {
  Op::Intrude& intrude = *op.mutable_intrude();
  intrude.set_area(static_cast<Op::Intrude::Area>(dice.UpTo(Op::Intrude::Area_MAX)));
  intrude.set_then_restore(dice.OneIn(2));
  if (dice.OneIn(2)) intrude.set_first(dice.UpTo(12));
  intrude.set_extra_objects(dice.UpTo(3));
}

void DrawDrop(Dice& dice, const Setup& setup, Op& op) {
  op.mutable_drop_table()->set_table(dice.UpTo(setup.extra_tables()));
}

void DrawRemoval(Dice& dice, const Setup& setup, Op& op) {
  op.mutable_remove_node()->set_node(dice.UpTo(NodesIn(setup) - 1));
}

void DrawTaskDeletion(Dice& dice, const Setup& setup, Op& op) {
  op.mutable_delete_task()->set_task(dice.UpTo(setup.extra_tasks()));
}

void DrawDisabling(Dice& dice, const Setup& setup, Op& op) {
  op.mutable_disable_task()->set_task(dice.UpTo(setup.extra_tasks()));
  op.mutable_disable_task()->set_enable(dice.OneIn(4));
}

void DrawJoin(Dice& dice, const Setup& setup, Op& op) {
  op.mutable_join_node()->set_dc2(setup.dc2_nodes() > 0 && dice.OneIn(2));
}

void DrawDeletion(Dice& dice, const Setup& /*setup*/, Op& op) {
  Op::Delete& deletion = *op.mutable_delete_snapshot();
  deletion.set_snapshot(dice.OneIn(2) ? 1 : dice.UpTo(3));
  deletion.set_extra_snapshots(dice.UpTo(2));
  deletion.set_separately(deletion.extra_snapshots() > 0 && !dice.OneIn(3));
}

constexpr std::array<int, Setup::Mix_ARRAYSIZE> kFirstBackups = {0, 0, 2, 3};

struct OpKind {
  void (*draw)(Dice&, const Setup&, Op&);
  std::array<std::uint32_t, Setup::Mix_ARRAYSIZE> weights;
};

constexpr std::array<OpKind, 14> kOpKinds = {{
    {DrawBackup, {24, 24, 14, 10}},
    {DrawWrite, {6, 2, 3, 8}},
    {DrawDrop, {5, 1, 1, 2}},
    {DrawRemoval, {4, 0, 1, 0}},
    {DrawTaskDeletion, {3, 0, 1, 0}},
    {DrawOutage, {3, 1, 1, 0}},
    {DrawDisabling, {3, 0, 1, 0}},
    {DrawJoin, {2, 1, 0, 0}},
    {DrawDeletion, {2, 2, 3, 14}},
    {DrawRestore, {3, 1, 3, 2}},
    {DrawIntrusion, {4, 0, 16, 1}},
    {[](Dice&, const Setup&, Op& op) { op.mutable_purge(); }, {2, 0, 5, 3}},
    {[](Dice&, const Setup&, Op& op) { op.mutable_validate(); }, {2, 1, 1, 3}},
    {[](Dice& dice, const Setup&, Op& op) { op.mutable_misuse()->set_name(dice.UpTo(3)); },
     {1, 0, 0, 0}},
}};

struct Drawn {
  explicit Drawn(Setup from) : setup(std::move(from)) {}

  Setup setup;
  int backups = 0;
};

Op DrawOp(Dice& dice, const Drawn& so_far) {
  const Setup& setup = so_far.setup;
  std::uint32_t total = 0;
  for (const OpKind& kind : kOpKinds) total += kind.weights.at(setup.mix());
  Op op;
  op.set_delay_seconds(DrawDelay(dice, setup.mix()));
  // The mixes that delete first need something to delete.
  if (so_far.backups < kFirstBackups.at(setup.mix())) {
    (so_far.backups > 0 && dice.OneIn(3) ? DrawWrite : DrawBackup)(dice, setup, op);
    return op;
  }
  op.set_background(dice.OneIn(setup.mix() == Setup::CROWDED ? 2 : 8));
  std::uint32_t ticket = dice.UpTo(total - 1);
  const OpKind* kind = kOpKinds.data();
  for (; ticket >= kind->weights.at(setup.mix()); ++kind) ticket -= kind->weights.at(setup.mix());
  kind->draw(dice, setup, op);
  return op;
}

bool CanRunSetup(const Setup& setup) {
  return setup.extra_nodes() < kMaxNodes && setup.dc2_nodes() < kMaxNodes - setup.extra_nodes() &&
         setup.extra_tables() < kMaxCount && setup.extra_tasks() < kMaxCount &&
         setup.extra_retention_days() < kMaxCount && setup.keep_days() < kMaxCount &&
         setup.extra_keep_count() < kMaxCount && (!setup.second_bucket() || setup.dc2_nodes() > 0);
}

bool CanRunOp(const Drawn& so_far, const Op& op) {
  const Setup& setup = so_far.setup;
  if (op.delay_seconds() > kMaxDelaySeconds) return false;
  switch (op.kind_case()) {
    case Op::kBackup:
      return op.backup().task() <= setup.extra_tasks() && op.backup().retries() < kMaxCount;
    case Op::kWrite:
      return op.write().table() <= setup.extra_tables() &&
             (setup.integer_sstables() || !op.write().reuse_number());
    case Op::kDropTable:
      return op.drop_table().table() <= setup.extra_tables();
    case Op::kRemoveNode:
      return op.remove_node().node() > 0 && op.remove_node().node() < NodesIn(setup);
    case Op::kDeleteTask:
      return op.delete_task().task() > 0 && op.delete_task().task() <= setup.extra_tasks();
    case Op::kDisableTask:
      return op.disable_task().task() > 0 && op.disable_task().task() <= setup.extra_tasks();
    case Op::kOutage:
      return op.outage().node() < NodesIn(setup) && op.outage().seconds() <= kMaxDelaySeconds;
    case Op::kDeleteSnapshot:
      return op.delete_snapshot().extra_snapshots() < kMaxCount;
    case Op::kIntrude:
      return Op::Intrude::Area_IsValid(op.intrude().area());
    default:
      return op.kind_case() != Op::KIND_NOT_SET;
  }
}

std::string DescribeSetup(const Setup& setup) {
  std::string text = Counted(1 + setup.extra_nodes(), "node") + " in dc1";
  if (setup.dc2_nodes() > 0) text += Concat(" and ", setup.dc2_nodes(), " in dc2");
  if (setup.second_bucket()) text += " with its own bucket";
  text += Concat(", ", Counted(1 + setup.extra_tables(), "table"),
                 setup.toc_files() ? " with TOC files, " : ", ",
                 Counted(1 + setup.extra_tasks(), "task"), " keeping ",
                 Counted(1 + setup.extra_keep_count(), "snapshot"));
  if (setup.keep_days() > 0) text += " for " + Counted(setup.keep_days(), "day");
  if (setup.uneven_policies()) text += " (each later task one more)";
  if (setup.integer_sstables()) text += ", integer-numbered sstables";
  text += setup.no_retention() ? ", no retention" : Concat(", retention ", RetentionOf(setup));
  if (setup.validate_during_runs()) text += ", a validation during each run";
  if (setup.no_default_hold()) text += ", no default hold";
  if (setup.download_limit() > 0) text += Concat(", download limit ", setup.download_limit());
  if (setup.batch_size() > 0) text += Concat(", batches of ", setup.batch_size());
  if (setup.page_size() > 0) text += Concat(", pages of ", setup.page_size());
  return text;
}

std::string DescribeBackup(const Op::Backup& backup) {
  return Concat(
      TaskNameOf(backup.task()), " backs up", backup.skip_dc2() ? ", dc1 only" : "",
      backup.skip_ks2() ? ", ks1 only" : "", backup.skip_schema() ? ", no schema" : "",
      backup.retries() > 0 ? Concat(", in up to ", 1 + backup.retries(), " attempts") : "");
}

std::string DescribeIntrusion(const Op::Intrude& intrude) {
  constexpr const char* kAreas[] = {"file", "schema", "manifest", "temporary manifest"};
  return Concat("an outsider tries to delete ",
                Counted(1 + intrude.extra_objects(), kAreas[intrude.area()]),
                intrude.first() > 0 ? Concat(", skipping ", intrude.first()) : "",
                intrude.then_restore() ? "; restore what is damaged" : "");
}

std::string DescribeSnapshot(std::uint32_t back) {
  return back == 0 ? "the latest snapshot" : Concat("the snapshot ", back, " before the latest");
}

std::string DescribeDeletion(const Op::Delete& deletion) {
  std::string text = "delete " + DescribeSnapshot(deletion.snapshot());
  if (deletion.extra_snapshots() == 0) return text;
  return Concat(text, " and the ", deletion.extra_snapshots(), " before it",
                deletion.separately() ? ", in requests that overlap" : "");
}

std::string DescribeAction(const Op& op) {
  switch (op.kind_case()) {
    case Op::kBackup:
      return DescribeBackup(op.backup());
    case Op::kWrite:
      if (op.write().reuse_number())
        return "reuse an sstable's number in " + TableNameOf(op.write().table());
      return (op.write().compact() ? "compact " : "write to ") + TableNameOf(op.write().table());
    case Op::kDropTable:
      return "drop " + TableNameOf(op.drop_table().table());
    case Op::kRemoveNode:
      return "remove " + NodeNameOf(op.remove_node().node());
    case Op::kDeleteTask:
      return "delete " + TaskNameOf(op.delete_task().task());
    case Op::kOutage:
      return Concat(NodeNameOf(op.outage().node()), " is down for ",
                    std::chrono::seconds(op.outage().seconds()));
    case Op::kDisableTask:
      return (op.disable_task().enable() ? "enable " : "disable ") +
             TaskNameOf(op.disable_task().task());
    case Op::kJoinNode:
      return op.join_node().dc2() ? "a node joins dc2" : "a node joins dc1";
    case Op::kMisuse:
      return "define a task with a bad name, and run an unknown one";
    case Op::kPurge:
      return "purge";
    case Op::kDeleteSnapshot:
      return DescribeDeletion(op.delete_snapshot());
    case Op::kValidate:
      return "validate the backups";
    case Op::kRestore:
      return Concat("restore ", DescribeSnapshot(op.restore().snapshot()),
                    op.restore().one_to_one() ? ", one to one" : "");
    default:
      return DescribeIntrusion(op.intrude());
  }
}

std::string DescribeOp(const Op& op) {
  const std::chrono::seconds delay(op.delay_seconds());
  return Concat(op.delay_seconds() > 0 ? Concat("after ", delay, ", ") : "", DescribeAction(op),
                op.background() ? " (in the background)" : "");
}

}  // namespace

std::vector<Parameter> WorkloadParameters() {
  return {{"operations", "The most operations in a run", 12, 1, 200},
          {"nodes", "The most Scylla nodes", 3, 1, kMaxNodes}};
}

WorkloadSource Workloads() {
  return WorkloadGenerator<Setup, Op, Drawn>()
      .Setup(DrawnBy(DrawSetup))
      .Add(1, DrawnBy(DrawOp))
      .Length(3, "operations")
      .RequireSetup(CanRunSetup)
      .Require(CanRunOp)
      .Apply([](Drawn& so_far, const Op& op) { so_far.backups += op.has_backup() ? 1 : 0; })
      .DescribeSetup(DescribeSetup)
      .Describe(DescribeOp)
      .Build();
}

}  // namespace detsim::holds
