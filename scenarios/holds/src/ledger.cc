#include "ledger.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "detsim/bucket/client.h"
#include "detsim/holds/layout.h"

namespace detsim::holds {

std::string_view Snapshot::task() const { return TaskOf(name); }

bool Snapshot::Has(const bucket::Storage& bucket, std::string_view object) const {
  return std::ranges::any_of(
      objects, [&](const ObjectRef& own) { return own.bucket == &bucket && own.name == object; });
}

bool Snapshot::HasDir(std::string_view dir) const {
  return std::ranges::any_of(
      parts, [&](const Part& part) { return std::ranges::count(part.dirs, dir) > 0; });
}

bool Snapshot::Listed() const {
  return std::ranges::any_of(
      parts, [](const Part& part) { return part.HasRegular() || part.HasTemporary(); });
}

bool Snapshot::ProtectedAt(WallTime time) const {
  return std::ranges::any_of(parts, [&](const Part& part) {
    const auto is_protected = [&](const std::string& manifest) {
      const bucket::Object* object = part.node->bucket->Find(manifest);
      return object != nullptr && object->ProtectedAt(time);
    };
    return is_protected(part.manifest) || is_protected(part.temporary);
  });
}

bucket::WriteRequest Intrusion(std::string object) {
  bucket::WriteRequest request = bucket::Delete(std::move(object));
  request.set_data("outsider");
  return request;
}

bool IsIntrusion(const bucket::WriteRequest& request) {
  return request.kind() == bucket::WriteRequest::DELETE && request.data() == "outsider";
}

Ledger::Ledger(Sim& sim, Cluster& cluster) : sim_(sim), cluster_(cluster) {
  for (std::uint32_t task = 0; task <= cluster.setup().extra_tasks(); ++task) {
    specs_.emplace(TaskNameOf(task), cluster.ReadTask(TaskNameOf(task)).spec.SerializeAsString());
  }
  cluster.database().OnRowChange([this](const cassandra::RowChange& change) {
    if (!cassandra::Cells::FromText(change.mutation.set()).Has("keep_count")) return;
    const TaskSpec spec = DecodeTask(*change.after).spec;
    if (specs_.contains(spec.name()) && SpecOf(spec.name()).Observe(spec.SerializeAsString()))
      return;
    sim_.Fail(kRepliesTruthful,
              Concat(spec.name(), " got a definition that no open request asked for"));
  });
  sim.OnLog(Severity::kInfo, [this](const LogLine& line) {
    if (line.node == "manager" && line.text.starts_with(kRunLog)) NoteLog(line.text);
  });
  for (bucket::Storage& storage : cluster.buckets()) {
    storage.OnChange([this, &storage](const auto& change) { NoteChange(storage, change); });
  }
}

Snapshot* Ledger::Find(std::string_view name) {
  const auto found = std::ranges::find(snapshots_, name, &Snapshot::name);
  return found == snapshots_.end() ? nullptr : &*found;
}

std::vector<const Snapshot*> Ledger::Newest() const {
  std::vector<const Snapshot*> newest;
  for (const Snapshot& snapshot : snapshots_) {
    if (!snapshot.complete) continue;
    std::erase_if(newest, [&](const Snapshot* older) { return older->task() == snapshot.task(); });
    newest.push_back(&snapshot);
  }
  std::erase_if(newest, [&](const Snapshot* one) { return cluster_.TaskDeleted(one->task()); });
  return newest;
}

ObjectHistory Ledger::HistoryOf(const std::string& object) const {
  const auto found = histories_.find(object);
  return found == histories_.end() ? ObjectHistory() : found->second;
}

bool Ledger::Unchanged(const Part& part, Tick since) const {
  return HistoryOf(part.manifest).changed < since && HistoryOf(part.temporary).changed < since;
}

std::string Ledger::WhyVanished(const Part& part, std::string_view dir,
                                const Snapshot& later) const {
  const ScyllaNode& node = *part.node;
  const std::string& place = node.disk.place;
  if (std::ranges::count(later.parts, &node, &Part::node) == 0) {
    if (node.removed) return Concat(place, " was removed from the cluster");
    const Filter filter = cluster_.ReadTask(later.task()).spec.filter();
    const bool selected = filter.datacenters().empty() ||
                          std::ranges::any_of(filter.datacenters(), [&](const std::string& name) {
                            return place.starts_with(name + "/");
                          });
    return Concat(place, selected ? " was unreachable" : " was left out by the datacenter filter");
  }
  dir.remove_prefix(kDirPrefix.size() + place.size() + 1);
  dir.remove_suffix(1);
  const bool exists = node.disk.tables.contains(std::string(dir));
  return Concat("table ", dir, exists ? " was left out by the keyspace filter" : " was dropped");
}

void Ledger::Inspect() const {
  for (const auto& observer : on_inspect_) observer();
}

void Ledger::NoteLog(std::string_view line) {
  line.remove_prefix(kRunLog.size());
  const std::string_view name = line.substr(0, line.find(' '));
  const std::string_view event = line.substr(name.size() + 1);
  running_ = Find(name);
  if (running_ == nullptr) running_ = &snapshots_.emplace_back();
  if (running_->name.empty())
    *running_ = {.name = std::string(name), .taken = sim_.WallNow(), .began = Now()};
  finished_ = event == NameOf(Stage::kDone);
  running_->finished |= finished_;
  if (running_->reconciled_from == 0 && event == NameOf(Stage::kDeduplicate))
    running_->reconciled_from = Now();
  // The nodes have taken the snapshot by then, and have moved none of it.
  if (running_->parts.empty() && event == NameOf(Stage::kIndex)) ReadFromDisks(*running_);
  for (const auto& observer : on_run_) observer(*running_, event);
}

void Ledger::ReadFromDisks(Snapshot& snapshot) const {
  const std::string descriptor = DescriptorName(snapshot.name);
  for (const ScyllaNode& node : cluster_.nodes()) {
    const auto local = node.disk.snapshots.find(snapshot.name);
    if (local == node.disk.snapshots.end()) continue;
    Part part{.node = &node, .manifest = ManifestName(node.disk.place, snapshot.name)};
    part.temporary = TemporaryOf(part.manifest);
    for (const auto& [dir, files] : local->second.dirs) {
      part.dirs.push_back(dir);
      for (const auto& [file, data] : files) {
        snapshot.objects.push_back({node.bucket, Concat(dir, file), bucket::ChecksumOf(data)});
        if (file != descriptor) part.sstables.push_back(snapshot.objects.back().name);
      }
    }
    snapshot.objects.push_back({node.bucket, part.manifest});
    snapshot.objects.push_back({node.bucket, part.temporary});
    snapshot.parts.push_back(std::move(part));
  }
}

void Ledger::NoteChange(const bucket::Storage& bucket, const bucket::Change& change) {
  ObjectHistory& history = histories_[change.name];
  history.changed = Now();
  if (change.kind == bucket::Change::kCreated) history.created = history.changed;
  if (change.kind == bucket::Change::kReleased) {
    history.released = history.changed;
    history.releaser = running_;
  }
  history.stolen = IsIntrusion(change.request);
  if (history.stolen) last_theft_ = history.changed;
  for (const auto& observer : on_change_) observer(bucket, change);
  if (change.kind == bucket::Change::kCreated) NoteCreation(bucket, change.name);
  if (change.kind == bucket::Change::kDeleted) NoteDeletion(bucket, change.name, history.stolen);
}

void Ledger::NoteCreation(const bucket::Storage& bucket, const std::string& name) {
  if (name.starts_with(kSchemaPrefix)) {
    Snapshot* snapshot = Find(std::string_view(name).substr(kSchemaPrefix.size()));
    if (snapshot != nullptr) snapshot->objects.push_back({&bucket, name});
  }
  const std::optional<ManifestParts> manifest = ParseManifestName(name);
  Snapshot* snapshot = manifest && !manifest->temporary ? Find(manifest->snapshot) : nullptr;
  if (snapshot == nullptr) return;
  snapshot->promoted = true;
  for (Part& part : snapshot->parts) part.promoted |= part.manifest == name;
  snapshot->complete = std::ranges::all_of(snapshot->parts, &Part::promoted);
}

void Ledger::NoteDeletion(const bucket::Storage& bucket, const std::string& name, bool stolen) {
  for (Snapshot& snapshot : snapshots_) {
    if (!snapshot.Has(bucket, name)) continue;
    snapshot.lost_object = true;
    for (const Part& part : snapshot.parts) {
      if ((name != part.manifest && name != part.temporary) || part.HasRegular()) continue;
      snapshot.lost_manifest = true;
      snapshot.robbed |= stolen;
    }
  }
}

std::vector<std::string> HeldUnder(const bucket::Storage& bucket, std::string_view prefix) {
  std::vector<std::string> held;
  const bucket::Storage::Objects& objects = bucket.objects();
  for (auto at = objects.lower_bound(prefix); at != objects.end(); ++at) {
    if (!at->first.starts_with(prefix)) break;
    if (at->second.held) held.push_back(at->first);
  }
  return held;
}

std::string ListSome(const std::vector<std::string>& names) {
  const std::ptrdiff_t shown = std::min<std::ptrdiff_t>(std::ssize(names), 3);
  const std::string text = absl::StrJoin(names.begin(), names.begin() + shown, ", ");
  const std::ptrdiff_t rest = std::ssize(names) - shown;
  return rest == 0 ? text : Concat(text, " and ", rest, " more");
}

}  // namespace detsim::holds
