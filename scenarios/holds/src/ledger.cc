#include "ledger.h"

#include <algorithm>

#include "absl/strings/str_join.h"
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

Ledger::Ledger(Sim& sim, Cluster& cluster) : sim_(sim), cluster_(cluster) {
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

const Snapshot* Ledger::ReleaserOf(const std::string& object) const {
  const auto found = releasers_.find(object);
  return found == releasers_.end() ? nullptr : found->second;
}

void Ledger::NoteIntrusion(const std::string& object) { intrusions_[object] = sim_.Now(); }

bool Ledger::Intruded(const std::string& object) const {
  const auto found = intrusions_.find(object);
  return found != intrusions_.end() && sim_.Now() - found->second <= kMaxFaultLength;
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
  if (running_->name.empty()) *running_ = {.name = std::string(name), .taken = sim_.WallNow()};
  finished_ = event == NameOf(Stage::kDone);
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
        snapshot.objects.push_back({node.bucket, Concat(dir, file)});
        if (file != descriptor) part.sstables.push_back(snapshot.objects.back().name);
      }
    }
    snapshot.objects.push_back({node.bucket, part.manifest});
    snapshot.objects.push_back({node.bucket, part.temporary});
    snapshot.parts.push_back(std::move(part));
  }
}

void Ledger::NoteChange(const bucket::Storage& bucket, const bucket::Change& change) {
  for (const auto& observer : on_change_) observer(bucket, change);
  if (change.kind == bucket::Change::kCreated) NoteCreation(bucket, change.name);
  if (change.kind == bucket::Change::kDeleted) NoteDeletion(bucket, change.name);
  if (change.kind == bucket::Change::kReleased) releasers_[change.name] = running_;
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
  snapshot->complete |= std::ranges::all_of(snapshot->parts, &Part::HasRegular);
}

void Ledger::NoteDeletion(const bucket::Storage& bucket, const std::string& name) {
  for (Snapshot& snapshot : snapshots_) {
    if (!snapshot.Has(bucket, name)) continue;
    snapshot.lost_object = true;
    for (const Part& part : snapshot.parts) {
      if ((name != part.manifest && name != part.temporary) || part.HasRegular()) continue;
      snapshot.lost_manifest = true;
      snapshot.given_up |= Intruded(name);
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
