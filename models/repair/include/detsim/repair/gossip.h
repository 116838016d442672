// Reads the gossip state that a Cassandra node prints. See docs/systems/gossip.md.

#ifndef DETSIM_REPAIR_GOSSIP_H_
#define DETSIM_REPAIR_GOSSIP_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace detsim::repair {

// Each value is whole, and absent if the text has none.
struct Endpoint {
  std::string address;  // Without hostname, brackets or port.
  std::optional<std::string> dc;
  std::optional<std::string> rack;
  std::optional<std::string> status;  // Up to its first comma.
  std::optional<std::string> host_id;
  std::optional<std::string> release_version;
  std::optional<double> load;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

// One endpoint for each header, in the order of the text, in linear time. `bytes` is UTF-8, or
// UTF-16 with a byte order mark. Fails with INVALID_ARGUMENT and "line N: CAUSE" if it is not
// gossip, which includes having no endpoint at all.
absl::StatusOr<std::vector<Endpoint>> ParseGossip(std::string_view bytes);

// By datacenter and then by rack, each in the order given.
template <class AnyEndpoint>
auto GroupByRack(const std::vector<AnyEndpoint>& endpoints) {
  using Name = decltype(AnyEndpoint::dc);
  std::map<Name, std::map<Name, std::vector<AnyEndpoint>>> groups;
  for (const AnyEndpoint& endpoint : endpoints) {
    groups[endpoint.dc][endpoint.rack].push_back(endpoint);
  }
  return groups;
}

// ---- How Reaper 1.0 read the same text, mistakes included.

enum class SplitRule {
  kEverySlash,      // 1.0.0, which cuts inside values and so invents endpoints.
  kSkipsHostnames,  // 1.0.1, which keeps a slash after a letter, digit or space, and loses nodes.
};

// Missing text is "Not available" and a missing number 0.
struct HistoricEndpoint {
  std::string address;
  std::string dc;
  std::string rack;
  std::string status;  // Such as "NORMAL - UP".
  std::string host_id;
  std::string release_version;
  std::string tokens;  // In fact the version of the TOKENS line.
  double severity = 0;
  double load = 0;
};

// `is_up` is keyed by "/ADDRESS". Never fails.
std::vector<HistoricEndpoint> ParseHistoricGossip(std::string_view text, SplitRule rule,
                                                  const std::map<std::string, bool>& is_up = {});

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_GOSSIP_H_
