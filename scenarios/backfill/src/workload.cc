#include "workload.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "cluster.h"
#include "detsim/backfill/workload.pb.h"
#include "detsim/scenarios/describe.h"
#include "detsim/scenarios/draw.h"

namespace detsim::backfill {
namespace {

constexpr std::uint32_t kMaxServers = 8;
constexpr std::uint32_t kMaxAccounts = 16;
constexpr std::uint32_t kMaxItems = 100'000;
constexpr std::uint32_t kMaxPageSize = 5'000;
constexpr std::uint32_t kMaxQueuePartitions = 16;
constexpr std::uint32_t kPassIntervalMs = 60'000;
constexpr Pace kPace{.overlapping = 100,
                     .settling = 400,
                     .recovering = 3 * kPassIntervalMs,
                     .settling_in_32 = 7,
                     .waits_one_in = 3};

// Which indexes exist if every operation so far succeeds.
struct Expected {
  explicit Expected(Setup from) : setup(std::move(from)) {
    for (std::uint32_t i = 0; setup.indexed() && i <= setup.extra_accounts(); ++i) {
      indexes.emplace(i, false);
    }
  }

  Setup setup;
  std::set<std::pair<std::uint32_t, bool>> indexes;  // By account and Op::by_size.
};

// Favours 0, so that operations contend.
std::uint32_t MostlyFirst(Dice& dice, std::uint32_t bound) {
  return dice.OneIn(3) ? dice.Below(bound) : 0;
}

Setup DrawSetup(Dice& dice, const Parameters& parameters) {
  Setup setup;
  setup.set_extra_accounts(dice.Below(parameters.Get("accounts")));
  for (std::uint32_t left = 1 + dice.Below(parameters.Get("servers")); left > 0; --left) {
    Setup::Server& server = *setup.add_servers();
    if (dice.OneIn(4)) server.set_scope(dice.UpTo(setup.extra_accounts()));
    // Half of the workers make a periodic pass during the first burst of operations.
    server.set_uptime_ms(kPassIntervalMs - 1 - dice.Below(dice.OneIn(2) ? 1000 : kPassIntervalMs));
  }
  setup.set_items(dice.UpTo(parameters.Get("items")));
  setup.set_indexed(dice.OneIn(3));
  setup.set_extra_page_size(dice.Below(parameters.Get("page_size")));
  setup.set_extra_queue_partitions(dice.Below(parameters.Get("queue_partitions")));
  setup.set_writes_update_indexes(dice.OneIn(4));
  if (dice.OneIn(4)) setup.set_entries_per_read(dice.UpTo(3));
  setup.set_calm(dice.OneIn(16));
  // Short enough for a fence to meet a commit. That takes an idle worker, so it is still rare.
  if (!setup.calm() && dice.OneIn(4)) setup.set_intent_delay_ms(dice.UpTo(20));
  if (dice.OneIn(4)) setup.set_commit_attempts(dice.UpTo(2));
  return setup;
}

Op DrawOp(Dice& dice, const Setup& setup, Op::Kind kind) {
  Op op = DrawRequest<Op>(dice, kind, kPace);
  op.set_server(dice.Below(setup.servers_size()));
  if (kind != Op::STOP_WORKER) op.set_account(MostlyFirst(dice, setup.extra_accounts() + 1));
  return op;
}

// Now and then the request comes from an account that does not own the table.
Op DrawTableOp(Dice& dice, const Setup& setup, Op::Kind kind) {
  Op op = DrawOp(dice, setup, kind);
  const std::uint32_t others = setup.extra_accounts();
  if (others > 0 && dice.OneIn(12))
    op.set_intruder((op.account() + 1 + dice.Below(others)) % (others + 1));
  return op;
}

Op DrawItemOp(Dice& dice, const Expected& expected) {
  Op op = DrawTableOp(dice, expected.setup, dice.OneIn(3) ? Op::DELETE_ITEM : Op::PUT_ITEM);
  op.set_item(MostlyFirst(dice, expected.setup.items() + 2));
  if (op.kind() == Op::PUT_ITEM) {
    op.set_colour(static_cast<Op::Colour>(dice.Below(Op::Colour_ARRAYSIZE)));
  }
  return op;
}

Op DrawIndexOp(Dice& dice, const Expected& expected) {
  Op op = DrawTableOp(dice, expected.setup, Op::ADD_INDEX);
  op.set_by_size(dice.OneIn(3));
  if (expected.indexes.contains({op.account(), op.by_size()}) && !dice.OneIn(5)) {
    op.set_kind(dice.OneIn(3) ? Op::DELETE_INDEX : Op::REBUILD_INDEX);
  }
  return op;
}

Op DrawReadOrTtl(Dice& dice, const Expected& expected) {
  if (dice.OneIn(10)) return DrawTableOp(dice, expected.setup, Op::ENABLE_TTL);
  if (dice.OneIn(16)) {
    Op op = DrawOp(dice, expected.setup, Op::MALFORMED);
    op.set_flaw(static_cast<Op::Flaw>(dice.Below(Op::Flaw_ARRAYSIZE)));
    return op;
  }
  Op op = DrawTableOp(dice, expected.setup, dice.OneIn(3) ? Op::GET_ITEM : Op::QUERY_INDEX);
  if (op.kind() == Op::GET_ITEM) {
    op.set_item(MostlyFirst(dice, expected.setup.items() + 2));
  } else {
    op.set_by_size(dice.OneIn(3));
    op.set_colour(static_cast<Op::Colour>(dice.Below(Op::Colour_ARRAYSIZE)));
  }
  return op;
}

Op DrawWorkerOp(Dice& dice, const Expected& expected) {
  Op op = DrawOp(dice, expected.setup, dice.OneIn(2) ? Op::STOP_WORKER : Op::START_WORKER);
  if (op.kind() == Op::START_WORKER) op.set_scoped(dice.OneIn(3));
  return op;
}

void Expect(Expected& expected, const Op& op) {
  if (op.has_intruder()) return;
  if (op.kind() == Op::ADD_INDEX) expected.indexes.emplace(op.account(), op.by_size());
  if (op.kind() == Op::DELETE_INDEX) expected.indexes.erase({op.account(), op.by_size()});
}

bool CanRunSetup(const Setup& setup) {
  const auto can_run = [&](const Setup::Server& server) {
    return server.scope() <= setup.extra_accounts() && server.uptime_ms() < kPassIntervalMs;
  };
  return !setup.servers().empty() && std::cmp_less_equal(setup.servers_size(), kMaxServers) &&
         std::all_of(setup.servers().begin(), setup.servers().end(), can_run) &&
         setup.extra_accounts() < kMaxAccounts && setup.items() <= kMaxItems &&
         setup.extra_page_size() < kMaxPageSize && setup.intent_delay_ms() <= kPassIntervalMs &&
         setup.extra_queue_partitions() < kMaxQueuePartitions;
}

bool CanRunOp(const Expected& expected, const Op& op) {
  return CanRunRequest(op) && Op::Colour_IsValid(op.colour()) && Op::Flaw_IsValid(op.flaw()) &&
         std::cmp_less(op.server(), expected.setup.servers_size()) &&
         std::max(op.account(), op.intruder()) <= expected.setup.extra_accounts();
}

std::string DescribeAction(const Op& op) {
  const std::string table = TableName(op.account());
  const Item item = NumberedItem(op.item(), op.colour());
  switch (op.kind()) {
    case Op::PUT_ITEM:
      return Concat("put item ", item.Key(), " {", *item.attributes, "} in ", table);
    case Op::DELETE_ITEM:
      return Concat("delete item ", item.Key(), " from ", table);
    case Op::ADD_INDEX:
      return Concat("add index ", IndexName(AttributeOf(op)), " to ", table);
    case Op::DELETE_INDEX:
      return Concat("delete index ", IndexName(AttributeOf(op)), " from ", table);
    case Op::REBUILD_INDEX:
      return Concat("delete index ", IndexName(AttributeOf(op)), " from ", table,
                    " and add it again");
    case Op::GET_ITEM:
      return Concat("get item ", item.Key(), " from ", table);
    case Op::QUERY_INDEX: {
      const std::string key = KeyToQuery(op);
      return Concat(key.empty() ? "scan" : Concat("look up ", key, " in"), " index ",
                    IndexName(AttributeOf(op)), " of ", table);
    }
    case Op::ENABLE_TTL:
      return "enable TTL on " + table;
    case Op::MALFORMED:
      return Concat("send a request with the flaw ", Op::Flaw_Name(op.flaw()));
    case Op::STOP_WORKER:
      return "stop the recovery worker";
    default:
      return Concat("run a recovery worker for ",
                    op.scoped() ? "account " + AccountName(op.account()) : "all accounts");
  }
}

std::string DescribeOp(const Op& op) {
  return DescribeRequest(op, ServerName(op.server()), DescribeAction(op)) +
         (op.has_intruder() ? ", as account " + AccountName(op.intruder()) : "");
}

std::string DescribeSetup(const Setup& setup) {
  std::string text = Concat(
      "accounts: ", setup.extra_accounts() + 1, ", items per table: ", setup.items(),
      setup.indexed() ? " (indexed by_colour)" : "", ", page size: ", setup.extra_page_size() + 1,
      ", queue partitions: ", setup.extra_queue_partitions() + 1,
      setup.writes_update_indexes() ? ", no propagation delay" : "");
  if (setup.entries_per_read() > 0)
    text += Concat(", queue entries per read: ", setup.entries_per_read());
  if (setup.intent_delay_ms() > 0) {
    text += Concat(", intents due after ", std::chrono::milliseconds(setup.intent_delay_ms()));
  }
  if (setup.commit_attempts() > 0) text += Concat(", commit attempts: ", setup.commit_attempts());
  if (setup.calm()) text += ", no faults";
  std::uint32_t number = 0;
  for (const Setup::Server& server : setup.servers()) {
    text += Concat("; ", ServerName(number++), " recovers ",
                   server.has_scope() ? "account " + AccountName(server.scope()) : "all accounts",
                   ", first at ", std::chrono::milliseconds(kPassIntervalMs - server.uptime_ms()));
  }
  return text;
}

}  // namespace

std::vector<Parameter> WorkloadParameters() {
  return {
      {"operations", "The most operations in a run", 24, 1, 10'000},
      {"servers", "The most servers", 3, 1, kMaxServers},
      {"accounts", "The most accounts", 2, 1, kMaxAccounts},
      {"items", "The most items that a table starts with", 9, 0, kMaxItems},
      {"page_size", "The most rows in a backfill's page (upstream: 500)", 4, 1, kMaxPageSize},
      {"queue_partitions", "The most partitions of a queue (upstream: 4)", 2, 1,
       kMaxQueuePartitions},
  };
}

WorkloadSource Workloads() {
  return WorkloadGenerator<Setup, Op, Expected>()
      .Setup(DrawnBy(DrawSetup))
      .Add(7, DrawnBy(DrawItemOp))
      .Add(4, DrawnBy(DrawIndexOp))
      .Add(2, DrawnBy(DrawReadOrTtl))
      .Add(1, DrawnBy(DrawWorkerOp))
      .Length(3, "operations")
      .RequireSetup(CanRunSetup)
      .Require(CanRunOp)
      .Apply(Expect)
      .DescribeSetup(DescribeSetup)
      .Describe(DescribeOp)
      .Build();
}

}  // namespace detsim::backfill
