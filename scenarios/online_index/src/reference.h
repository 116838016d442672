// What DynamoDB would make of each request, written apart from the nodes' own code.

#ifndef DETSIM_ONLINE_INDEX_REFERENCE_H_
#define DETSIM_ONLINE_INDEX_REFERENCE_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "detsim/online_index/api.pb.h"

namespace detsim::online_index {

struct ItemState {
  friend bool operator==(const ItemState& a, const ItemState& b);

  std::optional<Item> item;
};

inline constexpr std::size_t kMaxItemBytes = std::size_t{400} * 1024;

// Whether no table would take it.
bool IsMalformed(const WriteItem& write);
ItemState ItemAfter(const WriteItem& write, const ItemState& state);

struct IndexKeys {
  using Key = std::pair<std::string, Type>;  // Without a name if the index has no such key.

  bool global() const { return !partition.first.empty(); }
  friend bool operator==(const IndexKeys&, const IndexKeys&) = default;

  Key partition;
  Key sort;
};
using TableState = std::map<std::string, IndexKeys>;  // By the index's name.

TableState StateOf(const Schema& schema);
// A refusal has only its code. The first knows of no flaw but a count or a name.
absl::StatusOr<TableState> TableOf(const CreateTable& request);
absl::StatusOr<TableState> TableAfter(const UpdateTable& request, TableState table);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_REFERENCE_H_
