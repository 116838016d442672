#include "checks.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "detsim/holds/layout.h"

namespace detsim::holds {
namespace {

using bucket::Change;
using bucket::Storage;

bool HasDefaultHold(const Ledger& ledger) { return !ledger.cluster().setup().no_default_hold(); }

bool IsHeld(const Storage& bucket, std::string_view name) {
  const bucket::Object* object = bucket.Find(name);
  return object != nullptr && object->held;
}

// A run finishes with its objects held, and they stay so until another attempt begins. Without
// default holds that is asked only of the objects that some run has cleared.
void CheckCurrentHeld(Sim& sim, Ledger& ledger) {
  const auto check = [&sim, &ledger] {
    if (!ledger.finished()) return;
    std::vector<std::string> unheld;
    std::vector<std::string> not_reheld;
    for (const ObjectRef& ref : ledger.running()->objects) {
      const bucket::Object* object = ref.Find();
      if (object == nullptr || !object->held) unheld.push_back(ref.name);
      if (object != nullptr && !object->held && object->released) not_reheld.push_back(ref.name);
    }
    const std::string& run = ledger.running()->name;
    if (HasDefaultHold(ledger) && !unheld.empty()) {
      sim.Fail(kCurrentHeld, Concat(run, " has finished, but has no hold on ", ListSome(unheld)));
    }
    if (!not_reheld.empty()) {
      sim.Fail(kOverReleaseHeals,
               Concat(run, " has finished, but has not held again ", ListSome(not_reheld)));
    }
  };
  ledger.OnRun([check](const Snapshot&, std::string_view) { check(); });
  ledger.OnChange([check](const Storage&, const Change& change) {
    if (change.kind == Change::kReleased) check();
  });
}

// No change brings an object's expiry forward, so one look at a complete snapshot settles this.
void CheckWormFloor(Sim& sim, Ledger& ledger) {
  auto& settled = sim.Make<std::set<std::string_view>>();
  const auto check = [&sim, &ledger, &settled] {
    for (const Snapshot& snapshot : ledger.snapshots()) {
      if (!snapshot.complete || !settled.insert(snapshot.name).second) continue;
      const WallTime floor = snapshot.taken + ledger.cluster().retention();
      for (const ObjectRef& ref : snapshot.objects) {
        const bucket::Object* object = ref.Find();
        if (object != nullptr && object->ProtectedAt(floor)) continue;
        if (object == nullptr && sim.WallNow() >= floor) continue;
        sim.Fail(kWormFloor, Concat(snapshot.name, " is complete, but ", ref.name,
                                    object == nullptr
                                        ? " is missing"
                                        : Concat(" can be deleted ", floor - object->retained_until,
                                                 " before the snapshot's retention ends")));
      }
    }
  };
  ledger.OnInspect(check);
  ledger.OnRun([&ledger, check](const Snapshot&, std::string_view) {
    if (ledger.finished()) check();
  });
}

void CheckNewestProtected(Sim& sim, Ledger& ledger, Backups assumed) {
  ledger.OnInspect([&sim, &ledger, assumed] {
    for (const Snapshot* newest : ledger.Newest()) {
      for (const ObjectRef& ref : newest->objects) {
        const bucket::Object* object = ref.Find();
        if (object != nullptr && object->ProtectedAt(sim.WallNow())) continue;
        // A whole retention period has passed since the object was released or created.
        const Snapshot* releaser = ledger.ReleaserOf(ref.name);
        const bool over_released = releaser != nullptr && releaser != newest;
        sim.Sometimes("a newest snapshot is exposed for want of a timely backup", over_released);
        if (assumed == Backups::kTimely && (over_released || !HasDefaultHold(ledger))) continue;
        const std::string exposed = Concat(ref.name, " can be deleted, though ", newest->name,
                                           " needs it and is its task's newest snapshot");
        if (!over_released) return sim.Fail(kNewestProtected, exposed);
        return sim.Fail(kOverReleaseHeals, Concat(exposed, ": ", releaser->name, " cleared it"));
      }
    }
  });
}

// What is still held of that which should be cleared before `part`'s manifest, or nothing.
std::string LeftHeld(const Ledger& ledger, const Snapshot& snapshot, const Part& part) {
  const Storage& bucket = *part.node->bucket;
  for (const std::string& dir : part.dirs) {
    if (ledger.running()->HasDir(dir)) continue;
    const std::vector<std::string> held = HeldUnder(bucket, dir);
    if (held.empty()) continue;
    return Concat(ListSome(held), ", whose dir vanished because ",
                  ledger.WhyVanished(part, dir, *ledger.running()));
  }
  if (IsHeld(bucket, part.temporary)) return "its twin";
  return IsHeld(bucket, SchemaName(snapshot.name)) ? SchemaName(snapshot.name) : "";
}

void CheckMarkerLast(Sim& sim, Ledger& ledger) {
  ledger.OnChange([&sim, &ledger](const Storage&, const Change& change) {
    if (change.kind != Change::kReleased) return;
    const std::optional<ManifestParts> manifest = ParseManifestName(change.name);
    const Snapshot* snapshot = manifest ? ledger.Find(manifest->snapshot) : nullptr;
    if (snapshot == nullptr) return;
    for (const Part& part : snapshot->parts) {
      if (change.name != (part.HasRegular() ? part.manifest : part.temporary)) continue;
      const std::string left = LeftHeld(ledger, *snapshot, part);
      if (left.empty()) continue;
      sim.Fail(kMarkerLast, Concat(change.name, " was cleared, leaving a hold on ", left));
    }
  });
}

// Why purge must leave `snapshot` alone, or null.
const char* WhyKept(Ledger& ledger, const Snapshot& snapshot, WallTime now) {
  for (const ObjectRef& ref : snapshot.objects) {
    const bucket::Object* manifest = ref.name.starts_with(kManifestPrefix) ? ref.Find() : nullptr;
    if (manifest != nullptr && manifest->ProtectedAt(now)) return "protected";
  }
  // A snapshot that has lost its lone temporaries looks complete in a listing.
  const std::size_t newer = std::ranges::count_if(ledger.snapshots(), [&](const Snapshot& other) {
    return other.task() == snapshot.task() && other.name > snapshot.name &&
           (other.complete || (other.promoted && other.lost_manifest));
  });
  const Cluster& cluster = ledger.cluster();
  const bool stale = PastPolicy(snapshot, cluster.setup(), newer, now) ||
                     (cluster.TaskDeleted(snapshot.task()) && PastDefaultPolicy(snapshot, now));
  return stale ? nullptr : "within its task's policy";
}

void CheckKeptIntact(Sim& sim, Ledger& ledger) {
  ledger.OnChange([&sim, &ledger](const Storage& bucket, const Change& change) {
    if (change.kind != Change::kDeleted || ledger.Intruded(change.name)) return;
    for (const Snapshot& snapshot : ledger.snapshots()) {
      if (!snapshot.complete || snapshot.lost_manifest || snapshot.given_up) continue;
      if (!snapshot.Has(bucket, change.name)) continue;
      if (const char* why = WhyKept(ledger, snapshot, sim.WallNow())) {
        sim.Fail(kKeptIntact, Concat("the manager deleted ", change.name, ", though ",
                                     snapshot.name, " needs it and is ", why));
      }
    }
  });
}

void CheckResumeUnblocked(Sim& sim, Ledger& ledger) {
  ledger.OnChange([&sim](const Storage&, const Change& change) {
    if (change.kind == Change::kOverwriteRefused &&
        change.request.kind() == bucket::WriteRequest::PUT &&
        change.request.data() != change.object.data) {
      sim.Fail(kResumeUnblocked, Concat("a run tried to overwrite ", change.name,
                                        " with other content, as each retry of it will"));
    }
  });
}

// Why stage 8 has no use for this manifest, or null.
const char* WhyNeedless(const Ledger& ledger, const Storage& bucket, const std::string& manifest) {
  const auto is_current = [&](const std::string& name) {
    return ParseManifestName(name)->snapshot == ledger.running()->name;
  };
  if (!is_current(manifest)) return IsHeld(bucket, manifest) ? nullptr : "it is old and unheld";
  const bool nothing_old = std::ranges::all_of(HeldUnder(bucket, kManifestPrefix), is_current);
  return nothing_old ? "no other manifest is held" : nullptr;
}

void CheckMinimalRequests(Sim& sim, Ledger& ledger) {
  auto& downloaded = sim.Make<std::set<std::string>>();
  ledger.OnRun([&downloaded](const Snapshot&, std::string_view) { downloaded.clear(); });
  sim.OnSend([&sim, &ledger, &downloaded](const SentMessage& message) {
    if (message.is_reply || message.from != "manager") return;
    if (message.label == kReadDirs.text()) {
      const DownloadRequest& request = *message.As<DownloadRequest>();
      const char* why =
          WhyNeedless(ledger, ledger.cluster().BucketNamed(request.bucket()), request.name());
      if (!downloaded.insert(request.name()).second) why = "it has done so already";
      if (why == nullptr) return;
      sim.Fail(kMinimalRequests, Concat("stage 8 downloads ", request.name(), ", though ", why));
    } else if (const auto* batch = message.As<HoldBatch>()) {
      for (const std::string& name : batch->names()) {
        const bucket::Object* object = ledger.cluster().BucketNamed(batch->bucket()).Find(name);
        if (object == nullptr || object->held != batch->hold()) continue;
        sim.Fail(kMinimalRequests,
                 Concat("the manager asks to ", batch->hold() ? "hold " : "clear ", name,
                        ", which would change nothing"));
      }
    }
  });
}

void CheckBoundedDirs(Sim& sim, Cluster& cluster) {
  sim.OnGauge([&sim, &cluster](const GaugeReading& gauge) {
    const std::size_t buckets = cluster.buckets().size();
    const std::size_t at_once = (cluster.config().download_limit + buckets - 1) / buckets * buckets;
    const auto bound = static_cast<std::int64_t>(at_once * cluster.table_versions());
    if (gauge.name != kDirEntries.text() || gauge.value <= bound) return;
    sim.Fail(kBoundedDirs,
             Concat("the manager has ", gauge.value, " dirs in memory, more than its ", at_once,
                    " download(s) times a node's ", cluster.table_versions(), " dir(s)"));
  });
}

}  // namespace

void AddSafetyChecks(Sim& sim, Ledger& ledger, Backups assumed) {
  CheckCurrentHeld(sim, ledger);
  CheckWormFloor(sim, ledger);
  CheckNewestProtected(sim, ledger, assumed);
  CheckMarkerLast(sim, ledger);
  CheckKeptIntact(sim, ledger);
  CheckResumeUnblocked(sim, ledger);
  CheckMinimalRequests(sim, ledger);
  CheckBoundedDirs(sim, ledger.cluster());
}

void CheckRestore(Sim& sim, Ledger& ledger, const RestoreRequest& request) {
  const Snapshot& snapshot = *ledger.Find(request.snapshot());
  const auto fail = [&](const std::string& what) {
    sim.Fail(kRestoreExact, Concat("the restore of ", snapshot.name, " succeeded, but ", what));
  };
  if (!snapshot.complete) return fail("that snapshot was never complete");
  std::multimap<std::string, const ScyllaNode*> loads;
  for (const ScyllaNode& node : ledger.cluster().nodes()) {
    for (const auto& [batch, names] : node.disk.loaded) {
      if (batch.first != request.restore()) continue;
      for (const std::string& name : names) loads.emplace(name, &node);
    }
  }
  for (const Part& part : snapshot.parts) {
    for (const std::string& name : part.sstables) {
      if (loads.count(name) != 1) {
        return fail(Concat("loaded ", name, " ", loads.count(name), " times"));
      }
      const ScyllaNode* loader = loads.extract(name).mapped();
      if (request.one_to_one() && loader != part.node) {
        return fail(Concat("loaded ", name, " on ", loader->disk.place));
      }
    }
  }
  if (!loads.empty()) return fail(Concat("also loaded ", loads.begin()->first));
  sim.Sometimes("a snapshot is restored", !request.one_to_one());
  sim.Sometimes("a snapshot is restored one to one", request.one_to_one());
}

void CheckValidation(Sim& sim, Ledger& ledger, const Validation& validation) {
  for (const std::string& name : validation.broken()) {
    if (ledger.Find(name)->lost_object) continue;
    sim.Fail(kValidateTruthful, Concat(name, " is reported broken, but has lost nothing"));
  }
}

bool PastPolicy(const Snapshot& snapshot, const workload::Setup& setup, std::size_t newer,
                WallTime now) {
  return newer > setup.extra_keep_count() ||
         (setup.keep_days() > 0 &&
          TagOf(snapshot.name) < TagAt(now - std::chrono::days(setup.keep_days())));
}

bool PastDefaultPolicy(const Snapshot& snapshot, WallTime now) {
  return TagOf(snapshot.name) < TagAt(now - std::chrono::days(30));
}

}  // namespace detsim::holds
