#include "workload.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "cluster.h"
#include "detsim/online_index/items.h"
#include "detsim/scenarios/describe.h"
#include "detsim/scenarios/draw.h"
#include "leftovers.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

using workload::Op;
using workload::Setup;
using workload::Value;
using workload::Values;

constexpr std::uint32_t kMaxNodes = 8;
constexpr std::uint32_t kMaxShards = 16;
constexpr std::uint32_t kMaxItems = 1'000;
constexpr std::uint32_t kMaxPageSize = 1'024;
constexpr std::uint32_t kMaxPolls = 1'000;
constexpr std::uint32_t kIndexNames = 3;
constexpr std::uint32_t kSchemaPollMs = kSchemaPoll / std::chrono::milliseconds(1);
constexpr Pace kPace{.overlapping = 60,
                     .settling = 400,
                     .recovering = 2 * kSchemaPollMs,
                     .settling_in_32 = 5,
                     .waits_one_in = 4};

// Which global indexes exist if every operation so far succeeds.
struct Expected {
  explicit Expected(Setup from) : setup(std::move(from)) {
    if (setup.global_index()) indexes.insert(0);
    for (int i = 1; i <= setup.unfinished_builds_size(); ++i) indexes.insert(i);
  }

  Setup setup;
  std::set<std::uint32_t> indexes;
};

// Mostly of the attribute's usual type. The longest value is rare, since it is slow to copy.
Values DrawValues(Dice& dice) {
  using enum workload::Value;
  constexpr Value kColours[] = {ABSENT, ABSENT, RED, RED, RED, RED, BLUE, BLUE, BLUE, ONE, TWO};
  constexpr Value kOddColours[] = {BYTES, EMPTY, LONG_1024, LONG_1025, LONG_2048, LONG_2049};
  constexpr Value kSizes[] = {ABSENT, ABSENT, ONE, ONE, ONE, TWO, TWO, RED};
  const std::uint32_t oddness = dice.Below(128);
  Values values;
  values.set_colour(oddness == 0   ? LONG_66500
                    : oddness < 16 ? kOddColours[dice.Below(std::ssize(kOddColours))]
                                   : kColours[dice.Below(std::ssize(kColours))]);
  values.set_size(kSizes[dice.Below(std::ssize(kSizes))]);
  return values;
}

Setup DrawSetup(Dice& dice, const Parameters& parameters) {
  Setup setup;
  for (std::uint32_t left = 1 + dice.Below(parameters.Get("nodes")); left > 0; --left) {
    setup.add_nodes()->set_uptime_ms(dice.Below(kSchemaPollMs));
  }
  setup.set_extra_shards(dice.Below(parameters.Get("shards")));
  setup.set_extra_page_size(dice.Below(parameters.Get("page_size")));
  for (std::uint32_t left = dice.UpTo(parameters.Get("items")); left > 0; --left) {
    *setup.add_items() = DrawValues(dice);
  }
  for (std::uint32_t left = dice.OneIn(4) ? dice.UpTo(parameters.Get("items")) : 0; left > 0;
       --left) {
    *setup.add_wide_items() = DrawValues(dice);
  }
  setup.set_global_index(dice.OneIn(4));
  setup.set_local_index(dice.OneIn(6));
  if (dice.OneIn(4)) setup.set_batch_bytes(dice.Below(150));
  if (dice.OneIn(4)) setup.set_publish_attempts(dice.UpTo(2));
  if (dice.OneIn(4)) setup.set_change_ids_kept(dice.UpTo(3));
  setup.set_similar_keys(dice.OneIn(16));
  if (dice.OneIn(16)) {
    setup.set_client_creates_table(true);
    setup.clear_items();
    setup.clear_wide_items();
    setup.clear_similar_keys();
  } else if (dice.OneIn(8)) {
    for (std::uint32_t left = 1 + dice.Below(kMaxUnfinishedBuilds); left > 0; --left) {
      Setup::UnfinishedBuild& build = *setup.add_unfinished_builds();
      build.set_first(dice.Below(kShardParts));
      build.set_copied(dice.Below(kShardParts));
    }
  }
  return setup;
}

Op DrawOp(Dice& dice, const Setup& setup, Op::Kind kind) {
  Op op = DrawRequest<Op>(dice, kind, kPace);
  op.set_node(dice.Below(setup.nodes_size()));
  return op;
}

// Half go to one item, so that requests contend.
void DrawItem(Dice& dice, const Setup& setup, Op& op) {
  if (dice.OneIn(2)) return;
  op.set_longest_key(dice.OneIn(64));
  op.set_wide(!setup.wide_items().empty() && dice.OneIn(2));
  op.set_item(dice.Below((op.wide() ? setup.wide_items_size() : setup.items_size()) + 2));
}

// Half go to the first name, and a few to the local index's.
std::uint32_t DrawIndex(Dice& dice) {
  if (dice.OneIn(16)) return kLocalIndex;
  return dice.OneIn(2) ? dice.Below(kIndexNames) : 0;
}

Op DrawWrite(Dice& dice, const Expected& expected) {
  constexpr Op::Kind kKinds[] = {Op::PUT_ITEM, Op::PUT_ITEM, Op::UPDATE_COLOUR, Op::DELETE_ITEM};
  Op op = DrawOp(dice, expected.setup, kKinds[dice.Below(std::ssize(kKinds))]);
  DrawItem(dice, expected.setup, op);
  if (op.kind() != Op::DELETE_ITEM) *op.mutable_values() = DrawValues(dice);
  return op;
}

Op DrawUpdateTable(Dice& dice, const Expected& expected) {
  Op op = DrawOp(dice, expected.setup, Op::CREATE_INDEX);
  op.set_index(DrawIndex(dice));
  const bool refusal_expected = dice.OneIn(op.index() == kLocalIndex ? 2 : 10);
  if (expected.indexes.contains(op.index()) != refusal_expected) {
    op.set_kind(Op::DELETE_INDEX);
    return op;
  }
  if (dice.OneIn(2)) {
    op.set_keys(static_cast<workload::Keys>(dice.Below(workload::Keys_ARRAYSIZE)));
  }
  if (dice.OneIn(2)) op.set_polls(dice.Below(10));
  return op;
}

Op DrawRead(Dice& dice, const Expected& expected) {
  constexpr Op::Kind kKinds[] = {Op::DESCRIBE_TABLE, Op::GET_ITEM, Op::QUERY_INDEX};
  Op op = DrawOp(dice, expected.setup, kKinds[dice.Below(std::ssize(kKinds))]);
  if (op.kind() != Op::DESCRIBE_TABLE) DrawItem(dice, expected.setup, op);
  if (op.kind() == Op::QUERY_INDEX) {
    op.set_index(DrawIndex(dice));
    op.mutable_values()->set_colour(static_cast<Value>(dice.UpTo(workload::TWO)));
  }
  return op;
}

Op DrawMalformed(Dice& dice, const Expected& expected) {
  if (dice.OneIn(4)) {
    Op op = DrawOp(dice, expected.setup, Op::CREATE_TABLE);
    op.set_extent(static_cast<Op::Extent>(dice.Below(Op::Extent_ARRAYSIZE)));
    return op;
  }
  Op op = DrawOp(dice, expected.setup, Op::MALFORMED);
  op.set_index(dice.Below(kIndexNames));
  op.set_flaw(static_cast<Op::Flaw>(dice.Below(Op::Flaw_ARRAYSIZE)));
  return op;
}

void Expect(Expected& expected, const Op& op) {
  if (op.kind() == Op::CREATE_INDEX) expected.indexes.insert(op.index());
  if (op.kind() == Op::DELETE_INDEX) expected.indexes.erase(op.index());
}

bool AreKnown(const Values& values) {
  return workload::Value_IsValid(values.colour()) && workload::Value_IsValid(values.size());
}

bool CanRunSetup(const Setup& setup) {
  const auto in_phase = [](const Setup::Node& node) { return node.uptime_ms() < kSchemaPollMs; };
  const auto in_shard = [](const Setup::UnfinishedBuild& build) {
    return std::max(build.first(), build.copied()) < kShardParts;
  };
  const auto& builds = setup.unfinished_builds();
  const bool has_rows = !setup.items().empty() || !setup.wide_items().empty() ||
                        setup.similar_keys() || !builds.empty();
  return !(setup.client_creates_table() && has_rows) && builds.size() <= kMaxUnfinishedBuilds &&
         std::all_of(builds.begin(), builds.end(), in_shard) && !setup.nodes().empty() &&
         std::cmp_less_equal(setup.nodes_size(), kMaxNodes) &&
         std::all_of(setup.nodes().begin(), setup.nodes().end(), in_phase) &&
         setup.extra_shards() < kMaxShards && setup.extra_page_size() < kMaxPageSize &&
         std::cmp_less_equal(setup.items_size(), kMaxItems) &&
         std::all_of(setup.items().begin(), setup.items().end(), AreKnown) &&
         std::cmp_less_equal(setup.wide_items_size(), kMaxItems) &&
         std::all_of(setup.wide_items().begin(), setup.wide_items().end(), AreKnown);
}

bool CanRunOp(const Expected& expected, const Op& op) {
  return CanRunRequest(op) && Op::Extent_IsValid(op.extent()) && Op::Flaw_IsValid(op.flaw()) &&
         workload::Keys_IsValid(op.keys()) && AreKnown(op.values()) && op.polls() <= kMaxPolls &&
         std::cmp_less(op.node(), expected.setup.nodes_size());
}

std::string DescribeAction(const Op& op) {
  constexpr const char* kKeys[] = {"colour (a string)", "size (a number)",
                                   "size (a number) and colour (a string)", "colour (a number)",
                                   "colour (binary)"};
  const Item item = NumberedItem(op.item(), op.values(), op.wide());
  const Attribute* colour = FindAttribute(item, "colour");
  switch (op.kind()) {
    case Op::PUT_ITEM:
      return Concat("put item ", KeyText(item.key()), " ", ItemText(item));
    case Op::UPDATE_COLOUR:
      return Concat("update item ", KeyText(item.key()), " to ",
                    colour ? AttributeText(*colour) : "no colour");
    case Op::DELETE_ITEM:
      return Concat("delete item ", KeyText(item.key()));
    case Op::CREATE_INDEX:
      return Concat(
          "create index ", IndexName(op.index()), " on ", kKeys[op.keys()],
          op.polls() > 0 ? Concat(", and poll its status (at most ", op.polls(), "x)") : "");
    case Op::DELETE_INDEX:
      return Concat("delete index ", IndexName(op.index()));
    case Op::GET_ITEM:
      return Concat("get item ", KeyText(item.key()));
    case Op::QUERY_INDEX: {
      const ReadIndex query = QueryRequest(op);
      return Concat(query.has_partition()
                        ? Concat("look up ", query.partition().substr(0, 16), " in")
                        : "scan",
                    " index ", query.name());
    }
    case Op::MALFORMED:
      return Concat("send a request with the flaw ", Op::Flaw_Name(op.flaw()));
    case Op::CREATE_TABLE:
      return Concat("create the table again, with ", Op::Extent_Name(op.extent()));
    default:
      return "describe the table";
  }
}

std::string DescribeOp(const Op& op) {
  return DescribeRequest(op, NodeName(op.node()), DescribeAction(op)) +
         (op.longest_key() ? ", with the longest key" : "");
}

std::string DescribeSetup(const Setup& setup) {
  std::string text =
      Concat("nodes: ", setup.nodes_size(), ", shards per node: ", setup.extra_shards() + 1,
             ", page size: ", setup.extra_page_size() + 1,
             setup.global_index() ? ", declared index gsi-1 on colour" : "",
             setup.local_index() ? ", local index lsi on size" : "");
  if (setup.batch_bytes() > 0) text += Concat(", batches of ", setup.batch_bytes(), " bytes");
  if (setup.publish_attempts() > 0)
    text += Concat(", publish attempts: ", setup.publish_attempts());
  if (setup.change_ids_kept() > 0) text += Concat(", change ids kept: ", setup.change_ids_kept());
  if (setup.client_creates_table()) text += ", the client creates the table";
  std::uint32_t index = 0;
  for (const Setup::UnfinishedBuild& build : setup.unfinished_builds()) {
    text += Concat("; the build of ", IndexName(++index), " has copied ", build.copied(), "/",
                   kShardParts, " of each shard, from ", build.first(), "/", kShardParts);
  }
  for (const Item& item : FirstItems(setup)) {
    text += Concat("; item ", KeyText(item.key()), " ", ItemText(item));
  }
  return text;
}

}  // namespace

std::vector<Parameter> WorkloadParameters() {
  return {
      {"operations", "The most operations in a run", 24, 1, 10'000},
      {"nodes", "The most nodes", 3, 1, kMaxNodes},
      {"shards", "The most shards of a node", 2, 1, kMaxShards},
      {"items", "The most items that the table starts with, in pairs and in one wide partition", 10,
       0, kMaxItems},
      {"page_size", "The most rows that a builder reads at once (upstream: 128)", 4, 1,
       kMaxPageSize},
  };
}

WorkloadSource Workloads() {
  return WorkloadGenerator<Setup, Op, Expected>()
      .Setup(DrawnBy(DrawSetup))
      .Add(24, DrawnBy(DrawWrite))
      .Add(12, DrawnBy(DrawUpdateTable))
      .Add(8, DrawnBy(DrawRead))
      .Add(2, DrawnBy(DrawMalformed))
      .Length(3, "operations")
      .RequireSetup(CanRunSetup)
      .Require(CanRunOp)
      .Apply(Expect)
      .DescribeSetup(DescribeSetup)
      .Describe(DescribeOp)
      .Build();
}

std::vector<Item> FirstItems(const Setup& setup) {
  std::vector<Item> items;
  const auto add = [&](std::uint32_t number, Values values, bool wide) {
    const Value colour = values.colour();
    const bool is_key = colour == workload::RED || colour == workload::BLUE ||
                        (colour >= workload::LONG_1024 && colour <= workload::LONG_2048);
    const bool is_number = values.size() == workload::ONE || values.size() == workload::TWO;
    if (setup.global_index() && !is_key) values.clear_colour();
    if (setup.local_index() && !is_number) values.clear_size();
    items.push_back(NumberedItem(number, values, wide));
  };
  for (int i = 0; i < setup.items_size(); ++i) add(i, setup.items(i), /*wide=*/false);
  for (int i = 0; i < setup.wide_items_size(); ++i) add(i, setup.wide_items(i), /*wide=*/true);
  if (setup.similar_keys()) {
    Values values;
    values.set_colour(workload::RED);
    values.set_size(workload::ONE);
    for (const auto& [partition, sort] : {std::pair("a,", "b"), std::pair("a", ",b")}) {
      ItemKey& key = *items.emplace_back(NumberedItem(0, values)).mutable_key();
      key.set_partition(partition);
      key.set_sort(sort);
    }
  }
  return items;
}

}  // namespace detsim::online_index
