#include "runner.h"

#include <algorithm>
#include <vector>

#include "detsim/status_macros.h"
#include "worker.h"

namespace detsim::repair {
namespace {

class Runner {
 public:
  Runner(Process& process, RunId run)
      : process_(process), run_(run), slots_(process.config.ring.slots()) {}

  void Loop() {
    const std::string subject = Concat("run ", run_);
    do {
      process_.OnPool([&] { process_.Report(subject, Tick()); });
    } while (!done_ && process_.env.Sleep(kTick, "tick").ok());
    for (Slot& slot : slots_) slot.worker.Join().IgnoreError();
  }

 private:
  struct Slot {
    Task worker;
    bool stuck = false;  // Filled, but with no worker that would empty it.

    bool empty() const { return !stuck && worker.finished(); }
  };

  absl::Status Tick() {
    DETSIM_ASSIGN_OR_RETURN(const Run run, process_.store.ReadRun(run_));
    done_ = run.state == RunState::kDone;
    if (run.state != RunState::kRunning) return absl::OkStatus();

    bool all_done = true;
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
      if (!slots_[slot].empty()) {
        all_done = false;
        continue;
      }
      DETSIM_ASSIGN_OR_RETURN(const std::vector<Segment> segments,
                              process_.store.ListSegments(run_));
      all_done = all_done && std::ranges::all_of(segments, [](const Segment& segment) {
                   return segment.state == SegmentState::kDone;
                 });
      Fill(slot, segments);
    }
    if (all_done) {
      DETSIM_ASSIGN_OR_RETURN(done_, process_.store.FinishRun(run_));
    }
    return absl::OkStatus();
  }

  void Fill(std::uint32_t slot, const std::vector<Segment>& segments) {
    std::vector<SegmentId> waiting;
    for (const Segment& segment : segments) {
      const bool in_range = process_.config.ring.SlotOf(segment.range) == slot;
      if (in_range && segment.state == SegmentState::kNotStarted) waiting.push_back(segment.id);
    }
    if (waiting.empty()) return;
    const SegmentId id = waiting[process_.env.RandomBelow(waiting.size(), "pick segment")];
    if (process_.registry.Find(id)) {
      slots_[slot].stuck = true;
      process_.env.Log(Severity::kWarning, "segment ", id, ": it already has a worker");
      return;
    }
    slots_[slot].worker = process_.env.Spawn(Concat("worker-", id), [this, id] {
      process_.OnPool([&] { Worker(process_, run_, id).Run(); });
    });
  }

  Process& process_;
  const RunId run_;
  bool done_ = false;
  std::vector<Slot> slots_;
};

}  // namespace

void RunRunner(Process& process, RunId run) { Runner(process, run).Loop(); }

}  // namespace detsim::repair
