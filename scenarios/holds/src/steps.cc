// steps-followed: what each request must carry, and what each stage must have left behind. A later
// run would mend most such lapses before anything else noticed them.

#include "detsim/scenarios/steps.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/time/time.h"
#include "checks.h"
#include "detsim/holds/layout.h"

namespace detsim::holds {
namespace {

using bucket::WriteRequest;

// Written apart from TagAt, which is under test.
std::string TagFor(WallTime time) {
  return absl::FormatTime("sm_%Y%m%d%H%M%SUTC", absl::FromUnixNanos(bucket::ToWire(time)),
                          absl::UTCTimeZone());
}

// Of a run, as its task's row has it.
struct Record {
  std::string tag;
  std::int64_t stage = 0;
  std::string nodes;
  bool skips_schema = false;
  bool unsettled = false;
};

bool IsResumable(const Record& run) { return run.stage > 1 && run.stage != 4 && run.stage < 10; }

class StepChecker {
 public:
  StepChecker(Sim& sim, Ledger& ledger) : sim_(sim), ledger_(ledger) {
    CheckStatements(sim, {.host = "database",
                          .may_be_stale = {},
                          .on_write = std::bind_front(&StepChecker::OnRecordSent, this)});
    sim.OnSend(std::bind_front(&StepChecker::OnSend, this));
    ledger.cluster().database().OnRowChange(std::bind_front(&StepChecker::OnRecord, this));
    ledger.OnRun(std::bind_front(&StepChecker::OnRun, this));
    ledger.OnChange(std::bind_front(&StepChecker::OnChange, this));
  }

 private:
  // ---- The task's row

  void OnRecordSent(const SentMessage& message, const cassandra::Mutation& write) {
    if (write.set().starts_with("deleted=") || !write.if_cells().empty()) return;
    FailStep(sim_, message, "without a condition");
  }

  void OnRecord(const cassandra::RowChange& change) {
    if (!change.after || !change.after->cells.Has("tag")) return;
    const cassandra::Cells& cells = change.after->cells;
    const Record next{.tag = *cells.Text("tag"),
                      .stage = cells.Int("stage").value_or(0),
                      .nodes = cells.Text("nodes").value_or(""),
                      .skips_schema = cells.Int("run_skips_schema") == 1,
                      .unsettled = cells.Int("unsettled") == 1};
    const Record last = std::exchange(records_[change.after->clustering], next);
    const bool goes_on = next.tag == last.tag && next.nodes == last.nodes &&
                         next.skips_schema == last.skips_schema &&
                         (next.stage == last.stage || next.stage == last.stage + 1);
    if (goes_on) return;
    // A record can land a few faults late.
    const WallTime now = sim_.WallNow();
    if (IsResumable(last) && next.nodes == last.nodes && next.tag != last.tag &&
        last.tag > TagFor(now - std::chrono::hours(23))) {
      return Fail(Concat("the run ", last.tag, " was given up, though it could be resumed"));
    }
    if (next.stage == 1 && next.tag > last.tag && next.tag > TagFor(now - 6 * kMaxFaultLength) &&
        next.tag <= TagFor(now + kMaxDrift)) {
      return;
    }
    Fail(Concat("the record of ", change.after->clustering, " has gone from stage ", last.stage,
                " of ", last.tag, " to {", cells.text(), "}"));
  }

  // ---- Requests

  void OnSend(const SentMessage& message) {
    if (message.is_reply) return;
    if (message.to.starts_with("bucket-")) {
      const auto* write = message.from.starts_with("node-") ? message.As<WriteRequest>() : nullptr;
      if (write != nullptr) OnBucketWrite(message, *write);
      return;
    }
    if (!message.to.starts_with("node-")) return;
    if (const auto* one = message.As<ObjectRequest>()) {
      OnObjectRequest(message, one->write());
    } else if (const auto* move = message.As<MoveRequest>()) {
      uploads_expire_ = std::max(uploads_expire_, move->expires());
    } else if (const auto* batch = message.As<HoldBatch>()) {
      if (batch->kind() == WriteRequest::TOUCH) return;
      const Snapshot* const run = ledger_.running();
      if (run != nullptr && records_[std::string(run->task())].unsettled) return;
      FailStep(sim_, message, "for a run that is not recorded as unsettled");
    }
  }

  void OnBucketWrite(const SentMessage& message, const WriteRequest& write) {
    if (write.kind() <= WriteRequest::DELETE) {
      if (write.expires() == 0) FailStep(sim_, message, "without an expiry");
    } else if (!write.has_if_generation_match() || !write.has_if_metageneration_match()) {
      // Nothing holds an old twin again, so its clear may land at any time.
      if (write.kind() == WriteRequest::CLEAR && write.name().ends_with(".tmp")) return;
      FailStep(sim_, message, "without its preconditions");
    }
  }

  void OnObjectRequest(const SentMessage& message, const WriteRequest& write) {
    if (write.kind() != WriteRequest::DELETE) {
      uploads_expire_ = std::max(uploads_expire_, write.expires());
      return;
    }
    deletes_expire_ = std::max(deletes_expire_, write.expires());
    // Only a run's own stage 9 may follow its uploads at once.
    if (!purging_ && bucket::ToWire(sim_.WallNow()) < uploads_expire_) {
      FailStep(sim_, message, "while an upload of an earlier turn can still land");
    }
  }

  // ---- Stages

  void OnRun(const Snapshot& run, std::string_view event) {
    purging_ = event == NameOf(Stage::kPurge);
    const bool resumed_here = std::exchange(resuming_, event == kResumes ? &run : nullptr) == &run;
    if (resumed_here && (event == NameOf(Stage::kSnapshot) || event == NameOf(Stage::kSchema) ||
                         ledger_.finished())) {
      return Fail(Concat(run.name, " resumes at a stage that cannot be repeated"));
    }
    if (event == kResumes || event == NameOf(Stage::kSnapshot)) {
      if (bucket::ToWire(sim_.WallNow()) >= deletes_expire_) return;
      Fail(Concat("an attempt at ", run.name, " begins while a delete can still land"));
    } else if (event == NameOf(Stage::kSchema)) {
      CheckMarked(run);
    } else if (purging_) {
      CheckReleased(run);
    } else if (ledger_.finished()) {
      CheckFinished(run);
    }
  }

  void CheckMarked(const Snapshot& run) {
    for (const Part& part : run.parts) {
      const bucket::Object* const marker = part.node->bucket->Find(part.temporary);
      if (marker == nullptr || !marker->held) Fail("stage 3 has not held " + part.temporary);
    }
  }

  void CheckReleased(const Snapshot& run) {
    const std::string task = Concat("/", run.task(), ",");
    for (const bucket::Storage& bucket : ledger_.cluster().buckets()) {
      for (const std::string_view prefix : {kManifestPrefix, kSchemaPrefix}) {
        for (const std::string& name : HeldUnder(bucket, prefix)) {
          if (name.find(task) == std::string::npos || run.Has(bucket, name)) continue;
          Fail(Concat("stage 8 of ", run.name, " has left a hold on ", name));
        }
      }
    }
  }

  void CheckFinished(const Snapshot& run) {
    const Record& record = records_[std::string(run.task())];
    if (std::ranges::count(record.nodes, ',') + 1 != std::ssize(run.parts)) {
      return Fail(Concat(run.name, " is recorded for other nodes than it has"));
    }
    for (const Part& part : run.parts) {
      const bucket::Storage& bucket = *part.node->bucket;
      if (run.Has(bucket, SchemaName(run.name)) == record.skips_schema) {
        return Fail(Concat(run.name, record.skips_schema ? " has a schema" : " has no schema"));
      }
      for (const std::string& dir : part.dirs) {
        for (const std::string& name : HeldUnder(bucket, dir)) {
          if (!run.Has(bucket, name)) Fail(Concat(run.name, " has left a hold on ", name));
        }
      }
      CheckDiskCleared(run, part.node->disk);
    }
  }

  void CheckDiskCleared(const Snapshot& run, const Disk& disk) {
    for (const auto& [dir, files] : disk.snapshots.at(run.name).dirs) {
      if (!files.empty()) Fail(Concat(run.name, " has left files of ", dir, " on its node"));
    }
  }

  // ---- Purge and delete

  // A manifest is all that leads back to its schema, its twin and its files.
  void OnChange(const bucket::Storage& bucket, const bucket::Change& change) {
    if (change.kind != bucket::Change::kDeleted || IsIntrusion(change.request)) return;
    const std::optional<ManifestParts> manifest = ParseManifestName(change.name);
    const Snapshot* const snapshot = manifest ? ledger_.Find(manifest->snapshot) : nullptr;
    if (snapshot == nullptr) return;
    for (const ObjectRef& object : snapshot->objects) {
      if (object.bucket != &bucket || object.Find() == nullptr) continue;
      const bool own_file = object.name.starts_with(Concat(kDirPrefix, manifest->place, "/"));
      if (own_file ? IsNamedByAnother(*snapshot, object)
                   : !object.name.starts_with(kSchemaPrefix)) {
        continue;
      }
      if (ledger_.StolenSince(0))
        return sim_.Sometimes("exempt: the outsider has deleted any object");
      Fail(Concat(change.name, " was deleted before ", object.name));
    }
  }

  bool IsNamedByAnother(const Snapshot& snapshot, const ObjectRef& file) {
    return std::ranges::any_of(ledger_.snapshots(), [&](const Snapshot& other) {
      return &other != &snapshot && other.Has(*file.bucket, file.name) && other.Listed();
    });
  }

  void Fail(const std::string& how) { sim_.Fail(kStepsFollowed, how); }

  // What the manager's clock may gain on the bucket's in one turn.
  static constexpr Duration kMaxDrift = std::chrono::seconds(10);

  Sim& sim_;
  Ledger& ledger_;
  std::map<std::string, Record> records_;  // By task.
  bool purging_ = false;                   // The latest attempt has entered stage 9.
  const Snapshot* resuming_ = nullptr;     // Its attempt has yet to record a stage.
  std::int64_t uploads_expire_ = 0;
  std::int64_t deletes_expire_ = 0;
};

}  // namespace

void CheckSteps(Sim& sim, Ledger& ledger) { sim.Make<StepChecker>(sim, ledger); }

}  // namespace detsim::holds
