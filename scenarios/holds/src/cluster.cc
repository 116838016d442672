#include "cluster.h"

#include "detsim/bucket/server.h"
#include "detsim/cassandra/server.h"
#include "detsim/holds/agent.h"

namespace detsim::holds {

std::string NodeNameOf(std::uint32_t index) { return Concat("node-", index + 1); }
std::string BucketNameOf(std::uint32_t index) { return Concat("bucket-", index + 1); }
std::string TaskNameOf(std::uint32_t index) { return Concat("task-", index + 1); }
std::string TableNameOf(std::uint32_t index) {
  return Concat("ks", index % 2 + 1, "/table-", index + 1);
}

Duration RetentionOf(const workload::Setup& setup) {
  if (setup.no_retention()) return Duration::zero();
  return std::chrono::days(2 + setup.extra_retention_days());
}

Cluster::Cluster(Sim& sim, const workload::Setup& setup, const Behaviour& behaviour,
                 Duration retention)
    : sim_(sim), setup_(setup), behaviour_(behaviour), tables_(1 + setup.extra_tables()) {
  if (setup.download_limit() > 0) config_.download_limit = setup.download_limit();
  if (setup.batch_size() > 0) config_.batch_size = setup.batch_size();
  if (setup.page_size() > 0) config_.page_size = setup.page_size();

  database_.CreateTable(kTasksTable);
  for (std::uint32_t i = 0; i <= setup.extra_tasks(); ++i) database_.Load(EncodeTask(SpecOf(i)));
  sim.AddNode(config_.cassandra,
              [this](Env& env) { cassandra::Serve(env, database_).IgnoreError(); });

  for (std::uint32_t i = 0; i < (setup.second_bucket() ? 2U : 1U); ++i) {
    auto& storage = buckets_.emplace_back(bucket::Policy{retention, !setup.no_default_hold()});
    sim.AddNode(BucketNameOf(i), [&storage](Env& env) { Serve(env, storage).IgnoreError(); });
  }
  for (std::uint32_t i = 0; i <= setup.extra_nodes() + setup.dc2_nodes(); ++i) {
    AddScyllaNode(/*in_dc2=*/i > setup.extra_nodes());
  }
  for (std::uint32_t i = 0; i < tables_.size(); ++i) Write(i);
  sim.AddNode("manager", [this](Env& env) { RunManager(env, config_, behaviour_).IgnoreError(); });
}

ScyllaNode& Cluster::AddScyllaNode(bool in_dc2) {
  const auto index = static_cast<std::uint32_t>(nodes_.size());
  const std::uint32_t bucket_index = in_dc2 && setup_.second_bucket() ? 1 : 0;
  config_.nodes.push_back({NodeNameOf(index), in_dc2 ? "dc2" : "dc1", BucketNameOf(bucket_index)});
  ScyllaNode& node = nodes_.emplace_back();
  node.disk.place = config_.nodes.back().place();
  node.bucket = &buckets_[bucket_index];
  node.agent = sim_.AddNode(NodeNameOf(index), [this, &node](Env& env) {
    RunAgent(env, node.disk, behaviour_).IgnoreError();
  });
  return node;
}

void Cluster::AddSstable(Files& files) const {
  const std::string sstable =
      Concat(setup_.integer_sstables() ? "me-" : "me-3g7k_", flushes_, "-big-");
  files[sstable + "Data.db"] = Concat("rows ", flushes_);
  if (setup_.toc_files()) files[sstable + "TOC.txt"] = "Data.db";
}

void Cluster::Write(std::uint32_t table, bool compact) {
  ++changes_;
  ++flushes_;
  std::string& path = tables_.at(table);
  if (path.empty()) path = Concat(TableNameOf(table), "/v", ++table_versions_);
  for (ScyllaNode& node : nodes_) {
    Files& files = node.disk.tables[path];
    if (compact) files.clear();
    AddSstable(files);
  }
}

void Cluster::ReuseNumber(std::uint32_t table) {
  if (tables_.at(table).empty()) return;
  ++changes_;
  has_reused_numbers_ = true;
  // The size stays, so that only a checksum tells the two apart.
  for (ScyllaNode& node : nodes_) ++node.disk.tables.at(tables_[table]).begin()->second.front();
}

void Cluster::JoinNode(bool in_dc2) {
  ++changes_;
  ++flushes_;
  ScyllaNode& node = AddScyllaNode(in_dc2);
  for (const std::string& path : tables_) {
    if (!path.empty()) AddSstable(node.disk.tables[path]);
  }
}

void Cluster::DropTable(std::uint32_t table) {
  ++changes_;
  for (ScyllaNode& node : nodes_) node.disk.tables.erase(tables_.at(table));
  tables_.at(table).clear();
}

void Cluster::RemoveNode(std::uint32_t node) {
  nodes_.at(node).removed = true;
  BeginOutage(node);
}

void Cluster::BeginOutage(std::uint32_t node) {
  if (nodes_.at(node).outages++ == 0) nodes_[node].agent->Crash();
}

void Cluster::EndOutage(std::uint32_t node) {
  if (--nodes_.at(node).outages == 0) nodes_[node].agent->Restart();
}

const bucket::Storage& Cluster::BucketNamed(std::string_view name) const {
  return name.ends_with("-1") ? buckets_.front() : buckets_.back();
}

TaskSpec Cluster::SpecOf(std::uint32_t task) const {
  TaskSpec spec;
  spec.set_name(TaskNameOf(task));
  const std::uint32_t more = setup_.uneven_policies() ? task : 0;
  spec.set_keep_count(1 + setup_.extra_keep_count() + more);
  spec.set_keep_days(setup_.keep_days() == 0 ? 0 : setup_.keep_days() + more);
  return spec;
}

TaskSpec Cluster::SpecOf(std::string_view name) const {
  std::uint32_t task = 0;
  while (task < setup_.extra_tasks() && TaskNameOf(task) != name) ++task;
  return SpecOf(task);
}

TaskRecord Cluster::ReadTask(std::string_view name) const {
  return DecodeTask(database_.Find(TaskKey(name)).value());
}

bool Cluster::TaskDeleted(std::string_view name) const {
  return IsDeleted(database_.Find(TaskKey(name)).value());
}

void AllowAllFaults(Sim& sim) {
  // This covers every link but the operator's to the manager.
  for (const std::string_view nodes : {"node-*", "database"}) {
    sim.Allow((MessageLoss(nodes) | Duplicates(nodes) | Delays(nodes) | Partitions(nodes) |
               OneWayPartitions(nodes))
                  .UpTo(kMaxFaultLength));
  }
  for (const std::string_view nodes : {"manager", "node-*"}) {
    sim.Allow((Crashes(nodes) | Pauses(nodes) | Stalls(nodes)).UpTo(kMaxFaultLength));
  }
  // Retention is measured by the buckets' clocks, so those are the true time.
  for (const std::string_view nodes : {"manager", "node-*", "database"}) {
    sim.Allow((ClockOffsets(nodes) | ClockJumps(nodes)).UpTo(kMaxFaultLength) | ClockDrift(nodes));
  }
}

}  // namespace detsim::holds
