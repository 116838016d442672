#include "session.h"

#include <algorithm>
#include <chrono>

#include "agent_client.h"
#include "agent_methods.h"
#include "detsim/status_macros.h"
#include "parallel.h"

namespace detsim::holds {
namespace {

void AddInOrder(std::vector<std::string>& names, const std::string& name) {
  const auto place = std::ranges::lower_bound(names, name);
  if (place == names.end() || *place != name) names.insert(place, name);
}

}  // namespace

absl::Status Session::Connect(const Filter& filter) {
  const auto& wanted = filter.datacenters();
  for (const NodeConfig& node : config.nodes) {
    if (wanted.empty() || std::count(wanted.begin(), wanted.end(), node.datacenter) > 0) {
      nodes.push_back(&node);
    }
  }
  DETSIM_RETURN_IF_ERROR(ForEachNode([this](std::size_t i) {
    const RpcClient agent(env, nodes[i]->name, kAgentPort);
    if (!agent.Call(kPing, {}, {.timeout = std::chrono::seconds(5), .writes = false}).ok()) {
      env.Log(Severity::kWarning, nodes[i]->name, " is unreachable, and is left out");
      env.Sometimes("an unreachable node is left out");
      nodes[i] = nullptr;
    }
    return absl::OkStatus();
  }));
  std::erase(nodes, nullptr);
  if (nodes.empty()) return absl::UnavailableError("no node is reachable");
  if (!behaviour.use_bucket_clock) return absl::OkStatus();
  DETSIM_ASSIGN_OR_RETURN(bucket_time, AgentClient(*this, *nodes.front()).ReadDate());
  bucket_time_heard = env.Now();
  return absl::OkStatus();
}

WallTime Session::Now() const {
  return behaviour.use_bucket_clock ? bucket_time + (env.Now() - bucket_time_heard) : env.WallNow();
}

absl::Status Session::ForEachNode(absl::FunctionRef<absl::Status(std::size_t)> work) const {
  return ParallelFor(
      env, nodes.size(), nodes.size(), [this](std::size_t i) { return nodes[i]->name; }, work);
}

std::vector<std::string> Session::UsedBuckets() const {
  std::vector<std::string> buckets;
  for (const NodeConfig* node : nodes) AddInOrder(buckets, node->bucket);
  return buckets;
}

std::vector<std::string> Session::AllBuckets() const {
  std::vector<std::string> buckets;
  for (const NodeConfig& node : config.nodes) AddInOrder(buckets, node.bucket);
  return buckets;
}

std::vector<std::string> Session::BucketsToTidy() const {
  return behaviour.visit_all_buckets ? AllBuckets() : UsedBuckets();
}

}  // namespace detsim::holds
