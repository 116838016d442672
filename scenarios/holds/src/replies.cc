#include "replies.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/strings/str_join.h"
#include "checks.h"
#include "detsim/holds/layout.h"

namespace detsim::holds {
namespace {

// The manager hears the bucket's clock in whole seconds, and waits for no longer than this.
constexpr Duration kMaxClockLag = kAgentTimeout + std::chrono::seconds(2);

void FailReply(Sim& sim, std::string_view request, const absl::Status& answer, std::string_view but,
               Location where = Location::current()) {
  sim.Fail(kRepliesTruthful,
           Concat(request, answer.ok() ? " succeeded" : Concat(" was refused (", answer, ")"),
                  ", but ", but),
           where);
}

template <class Names>
bool Contains(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Whether a filter's list of names selects the one with which `path` begins.
template <class Names>
bool Selects(const Names& names, std::string_view path) {
  return names.empty() || Contains(names, path.substr(0, path.find('/')));
}

TaskSpec ParseSpec(const std::string& bytes) {
  TaskSpec spec;
  std::ignore = spec.ParseFromString(bytes);
  return spec;
}

bool AllUnchanged(const Ledger& ledger, const Snapshot& snapshot, Tick since) {
  return std::ranges::all_of(snapshot.parts,
                             [&](const Part& part) { return ledger.Unchanged(part, since); });
}

// What shows that `snapshot` has not been deleted since then, or nothing.
std::string LeftOf(const Ledger& ledger, const Snapshot& snapshot, Tick since) {
  if (AllUnchanged(ledger, snapshot, since)) return "no manifest of " + snapshot.name + " has gone";
  for (const Part& part : snapshot.parts) {
    for (const std::string& manifest : {part.manifest, part.temporary}) {
      if (part.node->bucket->Find(manifest) && ledger.HistoryOf(manifest).created < since) {
        return manifest + " is still there";
      }
    }
  }
  return "";
}

// How a new snapshot differs from what `filter` selects of the tables as they are now, or nothing.
// A node may be left out only if a fault can have kept it from answering.
std::string DifferenceFrom(Sim& sim, Cluster& cluster, const Snapshot& snapshot,
                           const Filter& filter, bool healed) {
  for (const ScyllaNode& node : cluster.nodes()) {
    const auto part = std::ranges::find(snapshot.parts, &node, &Part::node);
    const bool selected = Selects(filter.datacenters(), node.disk.place);
    if (part == snapshot.parts.end()) {
      if (selected && healed && node.outages == 0) return "leaves out " + node.disk.place;
      sim.Sometimes("exempt: a backup leaves out a node during faults", selected && !healed);
      continue;
    }
    if (!selected) return "takes in " + node.disk.place;
    std::vector<std::string> sstables;
    for (const auto& [table, files] : node.disk.tables) {
      if (!Selects(filter.keyspaces(), table)) continue;
      for (const auto& file : files)
        sstables.push_back(Concat("sst/", node.disk.place, "/", table, "/", file.first));
    }
    if (!std::ranges::is_permutation(sstables, part->sstables))
      return "has other sstables than " + node.disk.place;
    if (snapshot.Has(*node.bucket, SchemaName(snapshot.name)) == filter.skip_schema()) {
      return filter.skip_schema() ? "has a schema" : "has no schema";
    }
    const bucket::Object* const schema = node.bucket->Find(SchemaName(snapshot.name));
    for (const auto& table : node.disk.tables) {
      if (schema == nullptr || schema->data.find(table.first) != std::string::npos) continue;
      return "has a schema without " + table.first;
    }
  }
  return "";
}

void CheckRestore(Sim& sim, Ledger& ledger, const RestoreRequest& request, Tick since) {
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
      if (part.node->bucket->Find(name) == nullptr && ledger.HistoryOf(name).changed < since) {
        return fail(Concat(name, " has been missing throughout"));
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

// Whether a manifest that names `file` has been there for all, or for any, of the time since.
enum class During { kAll, kAny };
bool IsNamed(Ledger& ledger, const std::string& file, Tick since, During during) {
  for (const Snapshot& snapshot : ledger.snapshots()) {
    for (const Part& part : snapshot.parts) {
      const auto is_within = [&](const std::string& dir) { return file.starts_with(dir); };
      if (std::ranges::none_of(part.dirs, is_within) || !snapshot.Has(*part.node->bucket, file))
        continue;
      const bool listed = part.HasRegular() || part.HasTemporary();
      const bool unchanged = ledger.Unchanged(part, since);
      if (during == During::kAll ? listed && unchanged : listed || !unchanged) return true;
    }
  }
  return false;
}

// What a validation that began at `since` has got wrong about a snapshot, or nothing.
std::string FlawInVerdict(Ledger& ledger, const Snapshot& snapshot, bool reported, Tick since) {
  bool maybe_broken = false;
  for (const Part& part : snapshot.parts) {
    const bool regular_unchanged = ledger.HistoryOf(part.manifest).changed < since;
    if (!part.HasRegular() && regular_unchanged) continue;
    for (const ObjectRef& file : snapshot.objects) {
      const auto is_within = [&](const std::string& dir) { return file.name.starts_with(dir); };
      if (std::ranges::none_of(part.dirs, is_within)) continue;
      const bool missing = file.Find() == nullptr;
      const ObjectHistory history = ledger.HistoryOf(file.name);
      if (missing && history.changed < since && regular_unchanged && !reported) {
        return Concat(snapshot.name, " is reported sound, but lacks ", file.name);
      }
      maybe_broken |= snapshot.lost_object && (missing || history.created > since);
    }
  }
  return reported && !maybe_broken ? Concat(snapshot.name, " is reported broken, but lacks nothing")
                                   : "";
}

std::string FlawInOrphans(Ledger& ledger, const Validation& validation, Tick since,
                          WallTime began) {
  for (const bucket::Storage& bucket : ledger.cluster().buckets()) {
    for (const auto& [name, object] : bucket.objects()) {
      const bool is_file = name.starts_with(kDirPrefix);
      if (Contains(validation.orphans(), name)) {
        if (!is_file || IsNamed(ledger, name, since, During::kAll))
          return name + " is reported as an orphan, but is none";
      } else if (is_file && object.created < began - kMaxClockLag &&
                 !IsNamed(ledger, name, since, During::kAny)) {
        return Concat("no manifest names ", name, ", but it is not reported as an orphan");
      }
    }
  }
  return "";
}

}  // namespace

Judge<Done> ExpectPutTask(Sim& sim, Ledger& ledger, const TaskSpec& spec) {
  Audited<std::string>& stored = ledger.SpecOf(spec.name());
  const auto put =
      stored.Begin([wanted = spec.SerializeAsString()](const std::string&) { return wanted; });
  return [&sim, &stored, put, task = spec.name()](const absl::StatusOr<Done>& answer) {
    if (answer.ok() && !stored.AcknowledgeOverwrite(put)) {
      FailReply(sim, "changing " + task, answer.status(), "it is stored as before");
    }
  };
}

Judge<Done> ExpectDeleteTask(Sim& sim, Ledger& ledger, const std::string& task) {
  return [&sim, &ledger, task](const absl::StatusOr<Done>& answer) {
    if (answer.ok() && !ledger.cluster().TaskDeleted(task)) {
      FailReply(sim, "deleting " + task, answer.status(), "it is still there");
    }
  };
}

Judge<BackupResult> ExpectBackup(Sim& sim, Ledger& ledger, const std::string& task) {
  Cluster& cluster = ledger.cluster();
  const Audited<std::string>& specs = ledger.SpecOf(task);
  ++ledger.OpenBackups(task);
  return [&, task, since = ledger.Now(), began = sim.WallNow(), first_spec = specs.now(),
          healed = sim.healed(), deleted = cluster.TaskDeleted(task),
          changes = cluster.changes()](const absl::StatusOr<BackupResult>& answer) {
    const auto fail = [&](std::string_view but) {
      FailReply(sim, "a backup of " + task, answer.status(), but);
    };
    const bool clash = absl::IsAlreadyExists(answer.status());
    sim.Sometimes("an sstable whose number was reused is refused", clash);
    if (clash && !cluster.has_reused_numbers()) fail("no sstable's number has been reused");
    if (!answer.ok()) return;

    if (--ledger.OpenBackups(task) == 0 && answer->resumed()) {
      return fail("it claims to resume a run, and none was left unfinished");
    }
    const auto is_enabled = [](const std::string& spec) { return !ParseSpec(spec).disabled(); };
    if (deleted || !specs.AnySince(first_spec, is_enabled))
      return fail("the task is deleted or disabled");
    const Snapshot* snapshot = ledger.Find(answer->snapshot());
    if (snapshot == nullptr || snapshot->task() != task || !snapshot->complete ||
        !snapshot->finished) {
      return fail(Concat("no run has finished '", answer->snapshot(), "'"));
    }
    const WallTime oldest =
        began - kMaxClockLag - (answer->resumed() ? kResumeWindow : Duration::zero());
    const std::string_view tag = TagOf(snapshot->name);
    if (tag < TagAt(oldest) || tag > TagAt(snapshot->taken + kMaxClockLag) ||
        (!answer->resumed() && snapshot->began < since)) {
      return fail(Concat(snapshot->name, " was taken at ", TagAt(snapshot->taken),
                         " and asked for at ", TagAt(began)));
    }
    ledger.LastGoodBackup(task) = std::max(ledger.LastGoodBackup(task), since);
    if (answer->resumed() || changes != cluster.changes() || first_spec != specs.now()) return;
    const std::string difference =
        DifferenceFrom(sim, cluster, *snapshot, ParseSpec(specs.state()).filter(), healed);
    if (!difference.empty()) sim.Fail(kBackupExact, Concat(snapshot->name, " ", difference));
  };
}

Judge<Done> ExpectDelete(Sim& sim, Ledger& ledger, const std::set<std::string>& names) {
  std::vector<Snapshot*> known;
  bool any_unlisted = false;
  bool any_protected = false;
  for (const std::string& name : names) {
    Snapshot* const snapshot = ledger.Find(name);
    any_unlisted |= snapshot == nullptr || !snapshot->Listed();
    if (snapshot == nullptr) continue;
    any_protected |= snapshot->ProtectedAt(sim.WallNow() - kMaxClockLag);
    ++snapshot->deletes_asked;
    known.push_back(snapshot);
  }
  return [=, &sim, &ledger, since = ledger.Now()](const absl::StatusOr<Done>& answer) {
    const auto fail = [&](std::string_view but) {
      FailReply(sim, "deleting " + absl::StrJoin(names, " and "), answer.status(), but);
    };
    if (answer.ok()) {
      if (known.size() < names.size()) fail("there is no such snapshot");
      for (const Snapshot* snapshot : known) {
        if (const std::string left = LeftOf(ledger, *snapshot, since); !left.empty()) fail(left);
      }
      return;
    }
    const bool as_protected = absl::IsFailedPrecondition(answer.status());
    // A manifest that the outsider takes in mid-delete gives NOT_FOUND too.
    const bool as_unknown = absl::IsNotFound(answer.status()) && !ledger.StolenSince(since);
    if (!as_protected && !as_unknown) return;
    for (Snapshot* snapshot : known) --snapshot->deletes_asked;
    const auto unchanged = [&](const Snapshot* one) { return AllUnchanged(ledger, *one, since); };
    if (!std::ranges::all_of(known, unchanged)) return;
    if (as_protected && !any_protected) fail("nothing protects it");
    if (as_unknown && !any_unlisted) fail("it is there");
  };
}

Judge<Done> ExpectRestore(Sim& sim, Ledger& ledger, const RestoreRequest& request) {
  const Snapshot* const snapshot = ledger.Find(request.snapshot());
  return [&sim, &ledger, request, snapshot, since = ledger.Now(),
          complete = snapshot && snapshot->complete](const absl::StatusOr<Done>& answer) {
    if (answer.ok()) return CheckRestore(sim, ledger, request, since);
    // One to one, it is also refused if a node does not answer.
    const bool refused = absl::IsNotFound(answer.status()) ||
                         (absl::IsFailedPrecondition(answer.status()) && !request.one_to_one());
    if (refused && complete && !snapshot->lost_object) {
      FailReply(sim, "restoring " + request.snapshot(), answer.status(),
                "it is complete and has lost nothing");
    }
  };
}

void JudgeMisuse(Sim& sim, std::string_view request, const absl::Status& answer) {
  if (answer.ok()) FailReply(sim, request, answer, "it must be refused");
}

Judge<Validation> ExpectValidation(Sim& sim, Ledger& ledger) {
  return [&sim, &ledger, since = ledger.Now(),
          began = sim.WallNow()](const absl::StatusOr<Validation>& answer) {
    if (!answer.ok()) return;
    std::string flaw = FlawInOrphans(ledger, *answer, since, began);
    for (const Snapshot& snapshot : ledger.snapshots()) {
      if (flaw.empty())
        flaw = FlawInVerdict(ledger, snapshot, Contains(answer->broken(), snapshot.name), since);
    }
    sim.Sometimes("validation finds an orphan", !answer->orphans().empty());
    if (!flaw.empty()) sim.Fail(kValidateTruthful, flaw);
  };
}

}  // namespace detsim::holds
