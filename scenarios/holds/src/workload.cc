#include "workload.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <string>

#include "cluster.h"
#include "detsim/scenarios/draw.h"

namespace detsim::holds {
namespace {

using workload::Op;
using workload::Setup;

constexpr std::uint32_t kDay = 24 * 3600;
constexpr std::uint32_t kMostNodes = 200;
constexpr std::uint32_t kMostOfAnything = 64;
constexpr std::uint32_t kLongestSeconds = 60 * kDay;

std::uint32_t NodesIn(const Setup& setup) { return 1 + setup.extra_nodes() + setup.dc2_nodes(); }

std::uint32_t DrawUpTo(std::uint32_t most) { return DrawBelow(most + 1); }

// Operations come at once, within the time to resume a run, or past the retention period.
std::uint32_t DrawDelay(Setup::Mix mix) {
  if (mix == Setup::BURST || OneIn(mix == Setup::AGEING ? 4 : 2))
    return OneIn(4) ? DrawUpTo(30) : 0;
  if (mix == Setup::EVERYTHING && OneIn(3)) return DrawUpTo(kDay);
  return DrawUpTo(OneIn(16) ? 40 * kDay : 9 * kDay);
}

Setup DrawSetup(std::uint32_t most_nodes) {
  Setup setup;
  setup.set_mix(static_cast<Setup::Mix>(DrawUpTo(Setup::Mix_MAX)));
  const std::uint32_t others = DrawUpTo(OneIn(6) ? most_nodes - 1 : most_nodes / 2);
  setup.set_dc2_nodes(OneIn(3) ? DrawUpTo(others) : (others + 1) / 2);
  setup.set_extra_nodes(others - setup.dc2_nodes());
  // A filter needs something to leave out.
  setup.set_extra_tables(setup.mix() == Setup::BURST ? 1 : DrawUpTo(OneIn(8) ? 2 : 1));
  setup.set_toc_files(OneIn(10));
  setup.set_second_bucket(setup.dc2_nodes() > 0 && OneIn(4));
  setup.set_no_default_hold(OneIn(4));
  if (OneIn(4)) setup.set_extra_retention_days(DrawUpTo(5));
  if (OneIn(3)) setup.set_extra_tasks(OneIn(8) ? 2 : 1);
  if (OneIn(3)) setup.set_extra_keep_count(DrawUpTo(3));
  if (OneIn(5)) setup.set_keep_days(DrawUpTo(10));
  setup.set_download_limit(DrawUpTo(2));
  if (OneIn(5)) setup.set_batch_size(DrawUpTo(2));
  if (OneIn(10)) setup.set_page_size(1 + DrawUpTo(3));
  return setup;
}

void DrawBackup(const Setup& setup, Op& op) {
  Op::Backup& backup = *op.mutable_backup();
  backup.set_task(DrawUpTo(setup.extra_tasks()));
  const std::uint32_t filters = setup.mix() == Setup::BURST ? 2 : 4;
  backup.set_skip_dc2(setup.dc2_nodes() > 0 && OneIn(filters));
  backup.set_skip_ks2(setup.extra_tables() > 0 && OneIn(filters));
  backup.set_skip_schema(OneIn(10));
  if (!OneIn(4)) backup.set_retries(3);
}

void DrawWrite(const Setup& setup, Op& op) {
  op.mutable_write()->set_table(DrawUpTo(setup.extra_tables()));
  op.mutable_write()->set_compact(OneIn(2));
}

void DrawOutage(const Setup& setup, Op& op) {
  op.mutable_outage()->set_node(DrawUpTo(NodesIn(setup) - 1));
  op.mutable_outage()->set_seconds(DrawUpTo(OneIn(4) ? 3 * kDay : 300));
}

void DrawRestore(const Setup& /*setup*/, Op& op) {
  op.mutable_restore()->set_snapshot(DrawUpTo(3));
  op.mutable_restore()->set_one_to_one(OneIn(2));
}

void DrawIntrusion(const Setup& /*setup*/, Op& op) {
  Op::Intrude& intrude = *op.mutable_intrude();
  intrude.set_area(static_cast<Op::Intrude::Area>(DrawUpTo(Op::Intrude::Area_MAX)));
  intrude.set_then_restore(OneIn(2));
  if (OneIn(2)) intrude.set_first(DrawUpTo(12));
  intrude.set_extra_objects(DrawUpTo(3));
}

void DrawDrop(const Setup& setup, Op& op) {
  op.mutable_drop_table()->set_table(DrawUpTo(setup.extra_tables()));
}

void DrawRemoval(const Setup& setup, Op& op) {
  op.mutable_remove_node()->set_node(DrawUpTo(NodesIn(setup) - 1));
}

void DrawTaskDeletion(const Setup& setup, Op& op) {
  op.mutable_delete_task()->set_task(DrawUpTo(setup.extra_tasks()));
}

void DrawDeletion(const Setup& /*setup*/, Op& op) {
  op.mutable_delete_snapshot()->set_snapshot(DrawUpTo(3));
}

struct OpKind {
  void (*draw)(const Setup&, Op&);
  std::array<std::uint32_t, Setup::Mix_ARRAYSIZE> weights;
};

constexpr std::array<OpKind, 11> kOpKinds = {{
    {DrawBackup, {24, 24, 20}},
    {DrawWrite, {6, 2, 3}},
    {DrawDrop, {5, 1, 1}},
    {DrawRemoval, {4, 0, 1}},
    {DrawTaskDeletion, {3, 0, 1}},
    {DrawOutage, {3, 1, 1}},
    {DrawDeletion, {2, 0, 3}},
    {DrawRestore, {3, 1, 3}},
    {DrawIntrusion, {4, 0, 16}},
    {[](const Setup&, Op& op) { op.mutable_purge(); }, {2, 0, 5}},
    {[](const Setup&, Op& op) { op.mutable_validate(); }, {2, 1, 1}},
}};

Op DrawOp(const Setup& setup) {
  std::uint32_t total = 0;
  for (const OpKind& kind : kOpKinds) total += kind.weights.at(setup.mix());
  Op op;
  op.set_delay_seconds(DrawDelay(setup.mix()));
  op.set_background(OneIn(8));
  std::uint32_t ticket = DrawUpTo(total - 1);
  const OpKind* kind = kOpKinds.data();
  for (; ticket >= kind->weights.at(setup.mix()); ++kind) ticket -= kind->weights.at(setup.mix());
  kind->draw(setup, op);
  return op;
}

bool SetupCanRun(const Setup& setup) {
  return setup.extra_nodes() < kMostNodes && setup.dc2_nodes() < kMostNodes - setup.extra_nodes() &&
         setup.extra_tables() < kMostOfAnything && setup.extra_tasks() < kMostOfAnything &&
         setup.extra_retention_days() < kMostOfAnything && setup.keep_days() < kMostOfAnything &&
         setup.extra_keep_count() < kMostOfAnything &&
         (!setup.second_bucket() || setup.dc2_nodes() > 0);
}

bool OpCanRun(const Setup& setup, const Op& op) {
  if (op.delay_seconds() > kLongestSeconds) return false;
  switch (op.kind_case()) {
    case Op::kBackup:
      return op.backup().task() <= setup.extra_tasks() && op.backup().retries() < kMostOfAnything;
    case Op::kWrite:
      return op.write().table() <= setup.extra_tables();
    case Op::kDropTable:
      return op.drop_table().table() <= setup.extra_tables();
    case Op::kRemoveNode:
      return op.remove_node().node() > 0 && op.remove_node().node() < NodesIn(setup);
    case Op::kDeleteTask:
      return op.delete_task().task() > 0 && op.delete_task().task() <= setup.extra_tasks();
    case Op::kOutage:
      return op.outage().node() < NodesIn(setup) && op.outage().seconds() <= kLongestSeconds;
    case Op::kIntrude:
      return Op::Intrude::Area_IsValid(op.intrude().area());
    default:
      return op.kind_case() != Op::KIND_NOT_SET;
  }
}

std::string Several(std::uint32_t count, std::string_view noun) {
  return Concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string DescribeSetup(const Setup& setup) {
  std::string text = Several(1 + setup.extra_nodes(), "node") + " in dc1";
  if (setup.dc2_nodes() > 0) text += Concat(" and ", setup.dc2_nodes(), " in dc2");
  if (setup.second_bucket()) text += " with its own bucket";
  text += Concat(", ", Several(1 + setup.extra_tables(), "table"),
                 setup.toc_files() ? " with TOC files, " : ", ",
                 Several(1 + setup.extra_tasks(), "task"), " keeping ",
                 Several(1 + setup.extra_keep_count(), "snapshot"));
  if (setup.keep_days() > 0) text += " for " + Several(setup.keep_days(), "day");
  text += Concat(", retention ", RetentionOf(setup));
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
                Several(1 + intrude.extra_objects(), kAreas[intrude.area()]),
                intrude.first() > 0 ? Concat(", skipping ", intrude.first()) : "",
                intrude.then_restore() ? "; restore what is damaged" : "");
}

std::string DescribeSnapshot(std::uint32_t back) {
  return back == 0 ? "the latest snapshot" : Concat("the snapshot ", back, " before the latest");
}

std::string DescribeAction(const Op& op) {
  switch (op.kind_case()) {
    case Op::kBackup:
      return DescribeBackup(op.backup());
    case Op::kWrite:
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
    case Op::kPurge:
      return "purge";
    case Op::kDeleteSnapshot:
      return "delete " + DescribeSnapshot(op.delete_snapshot().snapshot());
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
  return {{"operations", "the most operations in a run", 12, 1, 200},
          {"nodes", "the most Scylla nodes", 3, 1, kMostNodes}};
}

WorkloadSource BackupWorkloads() {
  return WorkloadGenerator<Setup, Op>()
      .Setup([](const Parameters& parameters) {
        const auto most_nodes = static_cast<std::uint32_t>(parameters.Get("nodes"));
        return rc::gen::exec([most_nodes] { return DrawSetup(most_nodes); });
      })
      .Add(1, [](const Setup& setup) { return rc::gen::exec([setup] { return DrawOp(setup); }); })
      .Length(3, "operations")
      .RequireSetup(SetupCanRun)
      .Require(OpCanRun)
      .DescribeSetup(DescribeSetup)
      .Describe(DescribeOp)
      .Build();
}

}  // namespace detsim::holds
