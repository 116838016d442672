#include "checks.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <utility>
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

// Without default holds, a run leaves its twins and the files that it uploads to the next one.
bool MustBeHeld(const Ledger& ledger, const Snapshot& run, const ObjectRef& ref) {
  if (HasDefaultHold(ledger)) return true;
  if (!ref.name.starts_with(kDirPrefix)) return !ref.name.ends_with(".tmp");
  return ledger.HistoryOf(ref.name).created < run.reconciled_from;
}

// A run finishes with its objects held, and they stay so until another attempt begins.
void CheckCurrentHeld(Sim& sim, Ledger& ledger) {
  const auto check = [&sim, &ledger] {
    if (!ledger.finished()) return;
    const Snapshot& run = *ledger.running();
    std::vector<std::string> unheld;
    std::vector<std::string> not_reheld;
    for (const ObjectRef& ref : run.objects) {
      const bucket::Object* object = ref.Find();
      if (object != nullptr && object->held) continue;
      if (ledger.HistoryOf(ref.name).stolen) continue;
      if (MustBeHeld(ledger, run, ref)) unheld.push_back(ref.name);
      if (object != nullptr && object->released) not_reheld.push_back(ref.name);
    }
    if (!not_reheld.empty() && !HasDefaultHold(ledger)) {
      sim.Fail(kOverReleaseHeals,
               Concat(run.name, " has finished, but has not held again ", ListSome(not_reheld)));
    }
    if (!unheld.empty()) {
      sim.Fail(kCurrentHeld,
               Concat(run.name, " has finished, but has no hold on ", ListSome(unheld)));
    }
  };
  ledger.OnRun([check](const Snapshot&, std::string_view) { check(); });
  ledger.OnChange([check](const Storage&, const Change& change) {
    if (change.kind == Change::kReleased) check();
  });
}

// A run finishes with each file stored as its node had it. replies.cc checks which files those are.
void CheckContents(Sim& sim, Ledger& ledger) {
  ledger.OnRun([&sim, &ledger](const Snapshot& run, std::string_view) {
    if (!ledger.finished()) return;
    for (const ObjectRef& ref : run.objects) {
      const bucket::Object* object = ref.Find();
      if (object != nullptr && object->checksum == ref.checksum.value_or(object->checksum))
        continue;
      if (ledger.HistoryOf(ref.name).stolen) {
        sim.Sometimes(kExemptTheft);
        continue;
      }
      sim.Fail(kBackupExact, Concat(run.name, " has finished, but ", ref.name,
                                    object ? " is not what its node had" : " is missing"));
    }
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

// The protocol leaves some objects of a newest snapshot to its task's next run to hold. This is
// when that happened to `ref`, if it did.
std::optional<Tick> LeftToNextRun(const Ledger& ledger, const Snapshot& newest,
                                  const ObjectRef& ref) {
  const ObjectHistory history = ledger.HistoryOf(ref.name);
  if (history.released < history.created) {  // It has never been held.
    const bool left =
        !HasDefaultHold(ledger) && !(MustBeHeld(ledger, newest, ref) && newest.finished);
    return left ? std::optional(history.created) : std::nullopt;
  }
  // A run clears the files in its dirs that it does not need itself.
  const bool left = ref.name.starts_with(kDirPrefix) && history.released > newest.reconciled_from &&
                    history.releaser != nullptr && !history.releaser->Has(*ref.bucket, ref.name);
  return left ? std::optional(history.released) : std::nullopt;
}

void CheckNewestProtected(Sim& sim, Ledger& ledger, Backups assumed) {
  ledger.OnInspect([&sim, &ledger, assumed] {
    for (const Snapshot* newest : ledger.Newest()) {
      for (const ObjectRef& ref : newest->objects) {
        const bucket::Object* object = ref.Find();
        if (object != nullptr && object->ProtectedAt(sim.WallNow())) continue;
        const ObjectHistory history = ledger.HistoryOf(ref.name);
        // Whether backups were timely is read from what the operator asked for and was told.
        const std::optional<Tick> left = LeftToNextRun(ledger, *newest, ref);
        const bool untimely = left && ledger.LastGoodBackup(newest->task()) < *left;
        sim.Sometimes("exempt: a task has had no timely backup", untimely);
        if (untimely && assumed == Backups::kTimely) continue;
        if (history.stolen && ledger.cluster().setup().no_retention()) {
          sim.Sometimes(kExemptTheft);
          continue;
        }
        const std::string exposed = Concat(ref.name, " can be deleted, though ", newest->name,
                                           " needs it and is its task's newest snapshot");
        if (history.releaser == nullptr || history.releaser == newest)
          return sim.Fail(kNewestProtected, exposed);
        return sim.Fail(kOverReleaseHeals,
                        Concat(exposed, ": ", history.releaser->name, " cleared it"));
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
      const bool last_marker =
          change.name == part.temporary && !IsHeld(*part.node->bucket, part.manifest);
      if (change.name != part.manifest && !last_marker) continue;
      const std::string left = LeftHeld(ledger, *snapshot, part);
      if (left.empty()) continue;
      sim.Fail(kMarkerLast, Concat(change.name, " was cleared, leaving a hold on ", left));
    }
  });
}

// Why purge must leave `snapshot` alone, or null.
const char* WhyKept(Ledger& ledger, const Snapshot& snapshot, WallTime now) {
  if (snapshot.ProtectedAt(now)) return "protected";
  if (snapshot.deletes_asked > 0) return nullptr;
  // A snapshot that has lost its lone temporaries looks complete in a listing.
  const std::size_t newer = std::ranges::count_if(ledger.snapshots(), [&](const Snapshot& other) {
    return other.task() == snapshot.task() && other.name > snapshot.name &&
           (other.complete || (other.promoted && other.lost_manifest));
  });
  const Cluster& cluster = ledger.cluster();
  const bool stale = PastPolicy(snapshot, cluster, newer, now) ||
                     (cluster.TaskDeleted(snapshot.task()) && PastDefaultPolicy(snapshot, now));
  return stale ? nullptr : "within its task's policy";
}

// The manager is judged as it asks too, since the bucket refuses much that it should not have.
void CheckKeptIntact(Sim& sim, Ledger& ledger) {
  const auto check = [&sim, &ledger](const Storage& bucket, const std::string& name,
                                     std::string_view deed) {
    for (const Snapshot& snapshot : ledger.snapshots()) {
      if (!snapshot.complete || snapshot.lost_manifest || !snapshot.Has(bucket, name)) continue;
      if (const char* why = WhyKept(ledger, snapshot, sim.WallNow())) {
        sim.Fail(kKeptIntact, Concat("the manager ", deed, " ", name, ", though ", snapshot.name,
                                     " needs it and is ", why));
      }
    }
  };
  ledger.OnChange([check](const Storage& bucket, const Change& change) {
    if (change.kind == Change::kDeleted && !IsIntrusion(change.request))
      check(bucket, change.name, "deleted");
  });
  sim.OnSend([&ledger, check](const SentMessage& message) {
    const auto* request =
        message.from == "manager" && !message.is_reply ? message.As<ObjectRequest>() : nullptr;
    if (request == nullptr || request->write().kind() != bucket::WriteRequest::DELETE) return;
    check(ledger.cluster().BucketNamed(request->bucket()), request->write().name(),
          "asks to delete");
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

// A request that has a precondition or an expiry is dead by the time that the next attempt begins.
// Whether it would have come that late, and done harm, is then no matter of luck.
void CheckAttemptsFenced(Sim& sim, Ledger& ledger) {
  struct Sent {
    std::vector<HoldBatch> batches;
    std::int64_t uploads_expire = 0;
  };
  auto& sent = sim.Make<Sent>();
  sim.OnSend([&sim, &sent](const SentMessage& message) {
    if (message.is_reply || message.from != "manager") return;
    if (const auto* batch = message.As<HoldBatch>()) {
      if (batch->kind() != bucket::WriteRequest::TOUCH) sent.batches.push_back(*batch);
    } else if (const auto* move = message.As<MoveRequest>()) {
      sent.uploads_expire = std::max(sent.uploads_expire, move->expires());
    } else if (const auto* one = message.As<ObjectRequest>()) {
      const bucket::WriteRequest& write = one->write();
      if (write.kind() != bucket::WriteRequest::DELETE) {
        sent.uploads_expire = std::max(sent.uploads_expire, write.expires());
      } else if (write.expires() == 0 && sent.uploads_expire != 0) {
        sim.Fail(kAttemptsFenced,
                 "uploads expire, but the delete of " + write.name() + " never does");
      }
    }
  });
  ledger.OnRun([&sim, &ledger, &sent](const Snapshot& run, std::string_view event) {
    if (event != kResumes && event != NameOf(Stage::kSnapshot)) return;
    const auto fail = [&](const std::string& request) {
      sim.Fail(kAttemptsFenced, Concat("an attempt at ", run.name, " begins, but an earlier one's ",
                                       request, " can still land"));
    };
    if (bucket::ToWire(sim.WallNow()) < sent.uploads_expire) fail("upload");
    for (const HoldBatch& batch : std::exchange(sent.batches, {})) {
      for (const HoldBatch::Object& listed : batch.objects()) {
        const bucket::Object* object =
            ledger.cluster().BucketNamed(batch.bucket()).Find(listed.name());
        if (object != nullptr && object->generation == listed.generation() &&
            object->metageneration == listed.metageneration()) {
          fail("hold change to " + listed.name());
        }
      }
    }
  });
}

// Why stage 8 has no use for this manifest, or null.
const char* WhyNeedless(const Ledger& ledger, const Storage& bucket, const std::string& manifest) {
  const auto is_current = [&](const std::string& name) {
    return ParseManifestName(name)->snapshot == ledger.running()->name;
  };
  if (!is_current(manifest)) {
    return IsHeld(bucket, manifest) || IsHeld(bucket, TemporaryOf(manifest))
               ? nullptr
               : "it is old and unheld";
  }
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
      if (batch->kind() == bucket::WriteRequest::TOUCH) return;
      const bool hold = batch->kind() == bucket::WriteRequest::HOLD;
      for (const HoldBatch::Object& listed : batch->objects()) {
        const bucket::Object* object =
            ledger.cluster().BucketNamed(batch->bucket()).Find(listed.name());
        if (object == nullptr || object->held != hold) continue;
        sim.Fail(kMinimalRequests, Concat("the manager asks to ", hold ? "hold " : "clear ",
                                          listed.name(), ", which would change nothing"));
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
  CheckContents(sim, ledger);
  CheckWormFloor(sim, ledger);
  CheckNewestProtected(sim, ledger, assumed);
  CheckMarkerLast(sim, ledger);
  CheckKeptIntact(sim, ledger);
  CheckResumeUnblocked(sim, ledger);
  CheckAttemptsFenced(sim, ledger);
  CheckMinimalRequests(sim, ledger);
  CheckBoundedDirs(sim, ledger.cluster());
}

bool PastPolicy(const Snapshot& snapshot, const Cluster& cluster, std::size_t newer, WallTime now) {
  const TaskSpec spec = cluster.SpecOf(snapshot.task());
  return newer >= spec.keep_count() ||
         (spec.keep_days() > 0 &&
          TagOf(snapshot.name) < TagAt(now - std::chrono::days(spec.keep_days())));
}

bool PastDefaultPolicy(const Snapshot& snapshot, WallTime now) {
  return TagOf(snapshot.name) < TagAt(now - std::chrono::days(30));
}

}  // namespace detsim::holds
