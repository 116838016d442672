#include "sweep/merge.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/wording.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "files/files.h"
#include "sweep/results_file.h"

namespace detsim::runner {
namespace {

constexpr std::size_t kMissingShardsNamed = 20;

void MergeFinding(const proto::Finding& part, proto::Sweep& whole) {
  auto& findings = *whole.mutable_findings();
  const auto same = std::find_if(findings.begin(), findings.end(), [&](const proto::Finding& each) {
    return reports::SameIdentity(each.failure(), part.failure());
  });
  if (same == findings.end()) {
    *findings.Add() = part;
    return;
  }
  const std::uint64_t count = same->count() + part.count();
  if (part.seed() < same->seed()) *same = part;
  same->set_count(count);
}

void MergeSweep(const proto::Sweep& part, proto::Sweep& whole) {
  reports::AddTally(part.tally(), *whole.mutable_tally());
  for (const proto::Finding& finding : part.findings()) MergeFinding(finding, whole);
  std::sort(whole.mutable_findings()->begin(), whole.mutable_findings()->end(),
            [](const proto::Finding& a, const proto::Finding& b) { return a.seed() < b.seed(); });
  if (part.has_divergence() &&
      (!whole.has_divergence() || part.divergence().seed() < whole.divergence().seed())) {
    *whole.mutable_divergence() = part.divergence();
  }
  whole.set_searched(whole.searched() && part.searched());
  whole.set_elapsed_ns(std::max(whole.elapsed_ns(), part.elapsed_ns()));
  whole.set_rechecked(whole.rechecked() + part.rechecked());
  whole.mutable_errors()->MergeFrom(part.errors());
}

class ShardMerger {
 public:
  void AddGap(const std::string& gap) { merged_.add_gaps(reports::ValidUtf8(gap)); }

  void Add(const std::string& path, const proto::Results& shard) {
    if (!first_) Begin(path, shard);
    const std::string name = Concat("shard ", shard.shard_index(), "/", shard.shard_count());
    if (const std::string difference = SettingsDifference(*first_, shard); !difference.empty()) {
      AddGap(Concat(first_path_, " and ", path, " are mismatched shards: ", difference));
      return;
    }
    if (const auto [seen, is_new] = paths_.try_emplace(shard.shard_index(), path); !is_new) {
      AddGap(Concat(path, " is a duplicate of ", name, " in ", seen->second));
      return;
    }
    if (shard.state() != proto::Results::FINISHED) {
      AddGap(Concat(name, " in ", path, " did not finish; run it again, and it will resume"));
    }
    merged_.mutable_gaps()->MergeFrom(shard.gaps());
    merged_.mutable_errors()->MergeFrom(shard.errors());
    for (int i = 0; i < shard.sweeps_size(); ++i) {
      MergeSweep(shard.sweeps(i), *merged_.mutable_sweeps(i));
    }
  }

  proto::Results Finish() && {
    if (first_ && paths_.size() < first_->shard_count()) AddGap(MissingShards());
    if (!merged_.gaps().empty()) {
      for (proto::Sweep& sweep : *merged_.mutable_sweeps()) sweep.set_searched(false);
    }
    merged_.set_state(proto::Results::FINISHED);
    return std::move(merged_);
  }

 private:
  void Begin(const std::string& path, const proto::Results& shard) {
    first_ = shard;
    first_path_ = path;
    merged_.set_build(shard.build());
    for (const proto::Sweep& sweep : shard.sweeps()) {
      proto::Sweep& whole = *merged_.add_sweeps();
      *whole.mutable_settings() = sweep.settings();
      whole.set_searched(true);
    }
  }

  std::string MissingShards() const {
    const std::size_t missing = first_->shard_count() - paths_.size();
    std::vector<std::uint32_t> named;
    for (std::uint32_t i = 0; named.size() < std::min(missing, kMissingShardsNamed); ++i) {
      if (!paths_.contains(i)) named.push_back(i);
    }
    return Concat(missing, " of ", first_->shard_count(), " shards ", missing == 1 ? "is" : "are",
                  " missing: ", absl::StrJoin(named, ", "), missing > named.size() ? ", ..." : "");
  }

  proto::Results merged_ = NewResults();
  std::optional<proto::Results> first_;  // The others must match it.
  std::string first_path_;
  std::map<std::uint32_t, std::string> paths_;
};

}  // namespace

absl::StatusOr<proto::Results> MergeFolders(const std::vector<std::string>& folders) {
  ShardMerger merger;
  for (const std::string& folder : folders) {
    const absl::StatusOr<std::vector<std::string>> paths = FindResultsFiles(folder);
    if (!paths.ok()) {
      merger.AddGap(std::string(paths.status().message()));
      continue;
    }
    for (const std::string& path : *paths) {
      DETSIM_ASSIGN_OR_RETURN(const proto::Results shard, ReadResults(path));
      merger.Add(path, shard);
    }
  }
  return std::move(merger).Finish();
}

void GatherFiles(const std::string& folder, proto::Results& results) {
  for (proto::Sweep& sweep : *results.mutable_sweeps()) {
    for (proto::Finding& finding : *sweep.mutable_findings()) {
      for (std::string* path : FilesOf(finding)) {
        const std::string copy = JoinPath(folder, std::filesystem::path(*path).filename());
        const absl::StatusOr<std::string> contents = ReadTextFile(*path);
        const absl::Status status =
            contents.ok() ? WriteFileAtomically(copy, *contents) : contents.status();
        if (status.ok()) {
          *path = copy;
        } else {
          results.add_errors(reports::ValidUtf8(std::string(status.message())));
          if (!contents.ok()) path->clear();
        }
      }
    }
  }
}

}  // namespace detsim::runner
