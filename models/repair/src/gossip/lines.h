#ifndef DETSIM_REPAIR_GOSSIP_LINES_H_
#define DETSIM_REPAIR_GOSSIP_LINES_H_

#include <cstddef>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace detsim::repair {

struct GossipLine {
  std::size_t number;  // From 1.
  bool indented;
  std::string_view text;  // Valid UTF-8, trimmed and not empty.
};

// Visits the lines that are not blank, whichever way they end, until `visit` fails. `bytes` is as
// for ParseGossip.
absl::Status ForEachLine(std::string_view bytes,
                         absl::FunctionRef<absl::Status(const GossipLine&)> visit);

absl::Status ErrorAtLine(std::size_t number, std::string_view cause);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_GOSSIP_LINES_H_
