#include "cli/campaign.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <utility>

#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/reports/text.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// The most work that SIGKILL can cost a shard.
constexpr Duration kSaveEvery = std::chrono::seconds(5);
// A save rewrites all findings, so the time between saves grows with the time that one takes.
constexpr int kPauseInSaves = 20;

void ResumeIfUnfinished(Campaign& campaign, Console& console) {
  const std::string path = ResultsPath(campaign.options.out, campaign.options.shard);
  absl::StatusOr<proto::Results> earlier = ReadResults(path);
  if (!earlier.ok() || earlier->state() == proto::Results::FINISHED) return;
  if (const std::string difference = SettingsDifference(*earlier, campaign.results);
      !difference.empty()) {
    console.Note(Concat("Starting afresh, since ", path, " is of another sweep: ", difference));
    return;
  }
  std::uint64_t runs = 0;
  for (proto::Sweep& sweep : *earlier->mutable_sweeps()) {
    sweep.clear_errors();  // What caused them is tried again.
    runs += sweep.tally().runs();
  }
  campaign.results.mutable_sweeps()->Swap(earlier->mutable_sweeps());
  console.Note(Concat("Resuming after the ", reports::Counted(runs, "run"), " in ", path));
}

// A folder that cannot be written does not stop the search: the seeds are still worth printing.
class ResultsSaver {
 public:
  ResultsSaver(const Campaign& campaign, Console& console)
      : campaign_(campaign), console_(console) {}

  void Save() {
    const Instant began = std::chrono::steady_clock::now();
    const absl::Status status = WriteResults(campaign_.options.out, campaign_.results);
    if (!status.ok() && !std::exchange(warned_, true)) console_.Warn(std::string(status.message()));
    saved_ = std::chrono::steady_clock::now();
    pause_ = (saved_ - began) * kPauseInSaves;
    changed_ = false;
  }

  void SaveSoon() {
    changed_ = true;
    SaveIfDue();
  }

  void SaveIfDue() {
    const Duration wait = changed_ ? pause_ : std::max(pause_, kSaveEvery);
    if (std::chrono::steady_clock::now() - saved_ >= wait) Save();
  }

 private:
  const Campaign& campaign_;
  Console& console_;
  Instant saved_;
  Duration pause_{};
  bool changed_ = false;
  bool warned_ = false;
};

// Readers prefer shards' results to a whole sweep's, so old ones would hide this sweep's verdict.
void SetOldShardsAside(const std::string& folder) {
  const absl::StatusOr<std::vector<std::string>> old = FindResultsFiles(folder);
  if (!old.ok()) return;
  for (const std::string& path : *old) {
    std::error_code ignored;
    if (!std::filesystem::equivalent(path, ResultsPath(folder, {}), ignored)) {
      std::filesystem::rename(path, path + ".old", ignored);
    }
  }
}

}  // namespace

reports::Conclusion RunCampaign(Campaign campaign, const Host& host, Console& console) {
  if (campaign.resumes) ResumeIfUnfinished(campaign, console);
  if (campaign.options.shard.count == 1) SetOldShardsAside(campaign.options.out);
  ResultsSaver saver(campaign, console);
  saver.Save();  // So that the folder never shows an earlier sweep's results as this one's.
  for (int i = 0; i < campaign.results.sweeps_size() && !Interrupted(); ++i) {
    proto::Sweep& sweep = *campaign.results.mutable_sweeps(i);
    SweepOptions options = campaign.options;
    options.on_progress = [&](std::uint64_t total_runs) {
      console.ShowSweep(sweep, total_runs);
      saver.SaveIfDue();
    };
    options.on_shrinking = [&](const ShrinkProgress& progress) {
      console.ShowShrinking(progress);
      saver.SaveIfDue();
    };
    options.on_found = [&](const proto::Finding& finding) {
      console.text() << reports::FoundText(sweep, finding, console.style()) << std::flush;
    };
    options.on_change = [&] { saver.SaveSoon(); };
    options.on_warning = std::bind_front(&Console::Warn, &console);
    options.reexecute = [&] { host.Restart(); };
    options.style = console.style();
    RunSweep(campaign.subjects[static_cast<std::size_t>(i)], options, sweep);
    saver.Save();  // Before printing, which a slow reader can hold up.
    console.text() << (i == 0 ? "" : "\n") << reports::SweepText(sweep, console.style())
                   << std::flush;
  }
  MarkEnded(campaign.results);
  NoteError(WriteResults(campaign.options.out, campaign.results), campaign.results);
  return console.Conclude(campaign.results, campaign.junit);
}

}  // namespace detsim::runner
