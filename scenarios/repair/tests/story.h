#ifndef DETSIM_REPAIR_TESTS_STORY_H_
#define DETSIM_REPAIR_TESTS_STORY_H_

#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cluster.h"
#include "detsim/repair/schema.h"
#include "detsim/sim.h"
#include "operator.h"
#include "variants.h"

namespace detsim::repair {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// A cluster without faults or checks, whose run 1 has one segment that takes 25 s to repair.
// Change the workload first, then call Start, then set traps.
class Story {
 public:
  Story() { segment.set_repair_ms(25'000); }

  Cluster& Start(std::string_view variant) {
    return Start(BehaviourIn(TimestampVariants(), variant));
  }

  Cluster& Start(const Behaviour& behaviour) {
    Workload workload{.setup = std::make_shared<workload::Setup>(setup)};
    const auto add = [&](const workload::Op& op) {
      const auto id = static_cast<std::uint32_t>(workload.operations.size() + 1);
      workload.operations.push_back({id, std::make_shared<workload::Op>(op)});
    };
    workload::Op first;
    *first.mutable_segment() = segment;
    add(first);
    for (const workload::Op& op : more) add(op);

    sim.OnLog(Severity::kWarning, [this](const LogLine& line) {
      (line.severity == Severity::kError ? errors : warnings).emplace_back(line.text);
    });
    sim.OnSend([this](const SentMessage& message) {
      if (message.from.starts_with("reaper") && message.label == "trigger repair") ++triggers;
    });
    cluster_ = &sim.Make<Cluster>(sim, workload, behaviour);
    AddOperator(sim, *cluster_, workload);
    return *cluster_;
  }

  // Pauses run 1 from its first second, for 20 s.
  void AddPause() {
    more.emplace_back().set_delay_ms(1'000);
    more.back().mutable_pause()->set_for_ms(20'000);
  }

  // The first segment as it is stored.
  Segment row() const { return cluster_->Segments().front(); }
  bool RunIsDone() const { return cluster_->Runs().front().state == RunState::kDone; }
  bool Finishes(Duration within) {
    return sim.RunUntil([this] { return RunIsDone(); }, within);
  }
  // The invariant that has failed, or "".
  std::string Broken() { return sim.verdict().failure ? sim.verdict().failure->invariant : ""; }

  workload::Setup setup;
  workload::Op::Segment segment;
  std::vector<workload::Op> more;

  std::vector<std::string> errors;
  std::vector<std::string> warnings;
  int triggers = 0;
  Sim sim;

 private:
  Cluster* cluster_ = nullptr;
};

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_TESTS_STORY_H_
