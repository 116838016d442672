#include "detsim/traced_sim.h"

#include <filesystem>
#include <ostream>

#include "detsim/internal/controls.h"
#include "detsim/internal/record/finding.h"
#include "detsim/internal/record/page.h"
#include "detsim/reports/html.h"
#include "detsim/reports/trace_text.h"

namespace detsim {
namespace internal {

class StoryRecorder final : public Recorder {
 public:
  void OnDeviation(const proto::Deviation& /*deviation*/) override {}
  void OnCheckpoint(std::uint64_t /*step*/, std::uint64_t /*hash*/) override {}
  bool WantsEvents() const override { return true; }
  void OnEvent(const proto::Event& event) override { excerpt.Add(event); }

  reports::Excerpt excerpt{reports::kLargestPage};
};

HasStoryRecorder::HasStoryRecorder() : story_recorder(std::make_unique<StoryRecorder>()) {}
HasStoryRecorder::~HasStoryRecorder() = default;

}  // namespace internal

TracedSim::TracedSim() : Sim(internal::Controls{.recorder = story_recorder.get()}) {}

TracedSim::TracedSim(std::uint64_t noise_seed)
    : Sim(internal::Controls{.noise = {.seed = noise_seed, .latency = true, .random = true},
                             .recorder = story_recorder.get()}) {}

void TracedSim::PrintTrace(std::ostream& out) const {
  const reports::Excerpt& excerpt = story_recorder->excerpt;
  reports::TracePrinter printer(out, reports::Style());
  excerpt.ForEach([&](const proto::Event& event, std::uint64_t) { printer.Add(event); });
  printer.Finish();
  if (excerpt.left_out() == 0) return;
  out << "The run is long, so " << reports::Counted(excerpt.left_out(), "event")
      << " are left out.\n";
}

absl::Status TracedSim::WritePage(const std::string& path) {
  proto::Sweep story;
  story.mutable_settings()->set_scenario(std::filesystem::path(path).stem());
  story.set_searched(true);
  if (verdict().failure) {
    runner::DescribeFailure({.outcome = runner::OutcomeOf(verdict())}, *story.add_findings());
  }
  return runner::WriteRunPage(path, story, story_recorder->excerpt, {.program = ""});
}

}  // namespace detsim
