#include "cli/campaign.h"

#include <chrono>
#include <filesystem>
#include <utility>

#include "detsim/reports/text.h"
#include "detsim/text.h"
#include "process/interrupt.h"
#include "replay/page.h"
#include "sweep/results_file.h"

namespace detsim::runner {
namespace {

// The most work that SIGKILL can cost a shard.
constexpr Duration kSaveEvery = std::chrono::seconds(5);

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
    const absl::Status status = WriteResults(campaign_.options.out, campaign_.results);
    if (!status.ok() && !std::exchange(warned_, true)) {
      console_.Note(Concat("warning: ", status.message()));
    }
    saved_ = std::chrono::steady_clock::now();
  }

  void SaveIfDue() {
    if (std::chrono::steady_clock::now() - saved_ >= kSaveEvery) Save();
  }

 private:
  const Campaign& campaign_;
  Console& console_;
  Instant saved_;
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

void RunCampaign(Campaign& campaign, Console& console) {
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
    options.on_shrinking = std::bind_front(&Console::ShowShrinking, &console);
    options.on_finding = [&] { saver.Save(); };
    const Scenario& scenario = *campaign.scenarios[static_cast<std::size_t>(i)];
    RunSweep(scenario, options, sweep);
    WriteFindingPages(scenario, options.limits, console.style(), sweep);
    saver.Save();  // Before printing, which a closed pipe can end.
    console.text() << (i == 0 ? "" : "\n") << reports::SweepText(sweep, console.style())
                   << std::flush;
  }
  MarkEnded(campaign.results);
  NoteError(WriteResults(campaign.options.out, campaign.results), campaign.results);
}

}  // namespace detsim::runner
