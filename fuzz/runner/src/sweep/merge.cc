#include "detsim/internal/sweep/merge.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/utf8.h"
#include "detsim/reports/format.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr std::size_t kMissingShardsNamed = 20;

void MergeSweep(const proto::Sweep& part, proto::Sweep& whole, reports::FindingIndex& findings) {
  reports::AddTally(part.tally(), *whole.mutable_tally());
  for (const proto::Finding& finding : part.findings()) findings.Merge(finding);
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
  void AddGap(const std::string& gap) { merged_.add_gaps(internal::AsUtf8(gap)); }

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
      MergeSweep(shard.sweeps(i), *merged_.mutable_sweeps(i), findings_[i]);
    }
  }

  proto::Results Finish() && {
    if (first_ && paths_.size() < first_->shard_count()) AddGap(MissingShards());
    for (reports::FindingIndex& findings : findings_) findings.SortBySeed();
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
      findings_.emplace_back(whole);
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
  std::vector<reports::FindingIndex> findings_;  // One for each merged sweep.
  std::map<std::uint32_t, std::string> paths_;
};

// All are read first, since `folder` may be where they are.
void GatherFilesOf(const std::string& folder, proto::Finding& finding, proto::Results& results) {
  std::map<std::string*, std::string> contents;
  for (std::string* path : FilesOf(finding)) {
    absl::StatusOr<std::string> text = ReadTextFile(*path);
    NoteError(text.status(), results);
    if (text.ok()) {
      contents[path] = *std::move(text);
    } else {
      path->clear();
    }
  }
  const auto replay = contents.extract(finding.mutable_replay_file());
  if (!replay) return;
  const absl::StatusOr<std::string> copy = AddReplayFile(
      JoinPath(folder, std::filesystem::path(finding.replay_file()).filename()), replay.mapped());
  NoteError(copy.status(), results);
  if (!copy.ok()) return;
  finding.set_replay_file(*copy);
  for (const auto& [path, text] : contents) {
    const std::string beside =
        path == &finding.report_file() ? PagePathOf(*copy) : OriginalPathOf(*copy);
    const absl::Status status = WriteFileAtomically(beside, text);
    NoteError(status, results);
    if (status.ok()) *path = beside;
  }
}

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
    for (proto::Finding& finding : *sweep.mutable_findings())
      GatherFilesOf(folder, finding, results);
  }
}

}  // namespace detsim::runner
