#ifndef DETSIM_HOLDS_LEDGER_H_
#define DETSIM_HOLDS_LEDGER_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "cluster.h"
#include "detsim/bucket/storage.h"
#include "detsim/scenarios/audited.h"
#include "detsim/sim.h"

namespace detsim::holds {

// Counts the ledger's events, from 1. 0 stands for never.
using Tick = std::uint64_t;

// An object that a snapshot has, or will have once it is complete.
struct ObjectRef {
  const bucket::Object* Find() const { return bucket->Find(name); }

  const bucket::Storage* bucket;
  std::string name;
  std::optional<std::uint64_t> checksum = {};  // Of a file, as its node had it.
};

// One node's share of a snapshot.
struct Part {
  bool HasRegular() const { return node->bucket->Find(manifest) != nullptr; }
  bool HasTemporary() const { return node->bucket->Find(temporary) != nullptr; }

  const ScyllaNode* node;
  std::string manifest;
  std::string temporary;
  std::vector<std::string> dirs;
  std::vector<std::string> sstables;
  bool promoted = false;  // It has had its regular manifest.
};

// A snapshot as the nodes took it, whatever its manifests say.
struct Snapshot {
  std::string_view task() const;
  bool Has(const bucket::Storage& bucket, std::string_view object) const;
  bool HasDir(std::string_view dir) const;
  // Whether any of its manifests is in a bucket now.
  bool Listed() const;
  // Whether any of them is held or unexpired.
  bool ProtectedAt(WallTime time) const;

  std::string name;
  WallTime taken;
  std::vector<Part> parts;
  std::vector<ObjectRef> objects;  // Sstables, descriptors, schemas, manifests and twins.

  Tick began = 0;
  Tick reconciled_from = 0;    // When it first entered stage 5.
  bool promoted = false;       // Some node has had its regular manifest.
  bool complete = false;       // Every node has had it.
  bool finished = false;       // Its run has recorded that it is done.
  bool lost_object = false;    // One of `objects` has been deleted.
  bool lost_manifest = false;  // A regular manifest or a lone temporary has.
  bool robbed = false;         // The outsider has taken such a manifest.
  int deletes_asked = 0;       // By the operator, and not refused.
};

// The last things that happened under an object's name.
struct ObjectHistory {
  Tick created = 0;
  Tick released = 0;
  Tick changed = 0;                    // In any way.
  const Snapshot* releaser = nullptr;  // The latest to have made an attempt by then.
  bool stolen = false;                 // It is missing, because the outsider has deleted it.
};

// The outsider's delete, which the ledger can tell from the manager's.
bucket::WriteRequest Intrusion(std::string object);
bool IsIntrusion(const bucket::WriteRequest& request);

// What an outsider can know of the backups, from the nodes' disks, the buckets and the manager's
// log. Make it with Sim::Make.
class Ledger {
 public:
  Ledger(Sim& sim, Cluster& cluster);

  Cluster& cluster() const { return cluster_; }
  // Oldest first.
  std::deque<Snapshot>& snapshots() { return snapshots_; }
  Snapshot* Find(std::string_view name);
  // The newest complete snapshot of each task that has not been deleted.
  std::vector<const Snapshot*> Newest() const;

  // The snapshot of the latest attempt, or null, and whether that attempt has finished the run.
  const Snapshot* running() const { return running_; }
  bool finished() const { return finished_; }

  Tick Now() { return ++tick_; }
  ObjectHistory HistoryOf(const std::string& object) const;
  // Whether nothing has happened to the manifest or its temporary since then.
  bool Unchanged(const Part& part, Tick since) const;

  bool StolenSince(Tick since) const { return last_theft_ > since; }

  // A task's definition, serialized.
  Audited<std::string>& SpecOf(const std::string& task) { return specs_.at(task); }
  // When the operator asked for the last backup of the task that was acknowledged.
  Tick& LastGoodBackup(std::string_view task) { return good_backups_[std::string(task)]; }

  // How many of the backups that were asked of the task have not been acknowledged.
  int& OpenBackups(const std::string& task) { return open_backups_[task]; }
  std::uint32_t NewRestoreId() { return ++restores_; }

  // Why `later` lacks a dir of `part`, or its node altogether if `dir` is empty.
  std::string WhyVanished(const Part& part, std::string_view dir, const Snapshot& later) const;

  // Observers of changes run before the flags of the snapshots show the change.
  using ChangeObserver = std::function<void(const bucket::Storage&, const bucket::Change&)>;
  void OnChange(ChangeObserver observer) { on_change_.push_back(std::move(observer)); }
  // `event` is kResumes, or the stage that the run enters.
  using RunObserver = std::function<void(const Snapshot&, std::string_view event)>;
  void OnRun(RunObserver observer) { on_run_.push_back(std::move(observer)); }
  // Retention runs out without any event, so what depends on it is checked at each Inspect.
  void OnInspect(std::function<void()> observer) { on_inspect_.push_back(std::move(observer)); }
  void Inspect() const;

 private:
  void NoteLog(std::string_view line);
  void ReadFromDisks(Snapshot& snapshot) const;
  void NoteChange(const bucket::Storage& bucket, const bucket::Change& change);
  void NoteCreation(const bucket::Storage& bucket, const std::string& name);
  void NoteDeletion(const bucket::Storage& bucket, const std::string& name, bool stolen);

  Sim& sim_;
  Cluster& cluster_;
  std::deque<Snapshot> snapshots_;
  Snapshot* running_ = nullptr;
  bool finished_ = false;
  std::uint32_t restores_ = 0;
  Tick tick_ = 0;
  Tick last_theft_ = 0;
  std::map<std::string, ObjectHistory> histories_;
  std::map<std::string, Audited<std::string>> specs_;
  std::map<std::string, Tick> good_backups_;
  std::map<std::string, int> open_backups_;
  std::vector<ChangeObserver> on_change_;
  std::vector<RunObserver> on_run_;
  std::vector<std::function<void()>> on_inspect_;
};

// The names of the held objects under `prefix`.
std::vector<std::string> HeldUnder(const bucket::Storage& bucket, std::string_view prefix);

// "a, b, c and 2 more"
std::string ListSome(const std::vector<std::string>& names);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_LEDGER_H_
