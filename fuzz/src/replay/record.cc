#include "replay/record.h"

#include <array>
#include <memory>
#include <utility>

#include "detsim/internal/decide/guided.h"
#include "detsim/reports/wording.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "exec/source_lines.h"
#include "process/child.h"
#include "process/interrupt.h"
#include "replay/plan_codec.h"

namespace detsim::runner {
namespace {

// Protobuf refuses to parse a string field that is not UTF-8, and users' text can be anything.
template <class Message>
void SendWithValidText(Uplink& uplink, Frame kind, Message message,
                       std::initializer_list<std::string* (Message::*)()> fields) {
  for (const auto field : fields) {
    std::string& text = *(message.*field)();
    text = reports::ValidUtf8(text);
  }
  uplink.Send(kind, message);
}

class StreamingRecorder : public internal::Recorder {
 public:
  StreamingRecorder(Uplink& uplink, bool wants_events)
      : uplink_(uplink), wants_events_(wants_events) {}

  void OnDeviation(const proto::Deviation& deviation) override {
    // One past the limit tells the parent that there were too many.
    if (deviations_++ > kMostDeviations) return;
    SendWithValidText(uplink_, Frame::kDeviation, deviation,
                      {&proto::Deviation::mutable_description, &proto::Deviation::mutable_place});
  }
  void OnCheckpoint(std::uint64_t step, std::uint64_t hash) override {
    uplink_.SendNumbers(Frame::kCheckpoint, std::array{step, hash});
  }
  bool WantsEvents() const override { return wants_events_; }
  void OnEvent(const proto::Event& event) override {
    using proto::Event;
    SendWithValidText(uplink_, Frame::kEvent, event,
                      {&Event::mutable_node, &Event::mutable_task, &Event::mutable_peer,
                       &Event::mutable_label, &Event::mutable_text, &Event::mutable_place});
  }

 private:
  Uplink& uplink_;
  bool wants_events_;
  std::size_t deviations_ = 0;
};

void RecordInChild(const RunSpec& spec, const RecordOptions& options, Uplink& uplink) {
  WatchRun(true);
  if (options.warm_up) options.warm_up();
  if (spec.plan == nullptr) {
    proto::ReplayFile start;
    EncodeStart(spec.StartingPlan(), start);
    uplink.Send(Frame::kPlan, start);
  }
  StreamingRecorder recorder(uplink, options.on_event != nullptr);
  const internal::Replayed replayed = spec.Execute({.recorder = &recorder});
  WatchRun(false);
  for (const std::uint64_t index : replayed.unused) {
    uplink.SendNumbers(Frame::kUnused, std::array{index});
  }
  uplink.Send(Frame::kTally, TallyOf(replayed.verdict));
  uplink.Send(Frame::kOutcome, OutcomeOf(replayed.verdict));
}

// Puts a Recording together from the child's frames.
struct RecordingListener {
  void Hear(Frame kind, std::string_view payload) {
    switch (kind) {
      case Frame::kPlan: {
        proto::ReplayFile start;
        ParseFrame(payload, start);
        recording.plan_defect = std::string(DecodeStart(start, recording.plan).message());
        break;
      }
      case Frame::kDeviation:
        ParseFrame(payload, recording.plan.deviations.emplace_back());
        break;
      case Frame::kCheckpoint:
        recording.checkpoints.push_back({NumberIn(payload, 0), NumberIn(payload, 1)});
        break;
      case Frame::kEvent:
        if (!ParseFrame(payload, event)) break;
        for (std::string* text :
             {event.mutable_label(), event.mutable_text(), event.mutable_place()}) {
          NameSourceLines(*text);
        }
        options.on_event(event);
        break;
      case Frame::kUnused:
        recording.unused.push_back(NumberIn(payload));
        break;
      case Frame::kTally:
        ParseFrame(payload, recording.tally);
        break;
      case Frame::kOutcome:
        has_outcome = ParseFrame(payload, recording.outcome);
        break;
      default:
        status = ErrorInFrame(payload);
    }
  }

  const RecordOptions& options;
  Recording recording;
  bool has_outcome = false;
  absl::Status status;
  proto::Event event;
};

}  // namespace

internal::Plan RunSpec::StartingPlan() const {
  if (strategy != internal::kGuidedStrategy) return internal::StartingPlan(subject, seed);
  return ValueOrChildError(internal::GuidedStartingPlan(subject, corpus, seed, corpus_entry));
}

internal::Replayed RunSpec::Execute(const internal::Watch& watch) const {
  if (plan != nullptr) return internal::ExecutePlan(subject, *plan, watch, nearby);
  if (strategy == internal::kGuidedStrategy) {
    return {ValueOrChildError(internal::ExecuteGuided(subject, corpus, seed, corpus_entry, watch))};
  }
  return {.verdict = internal::ExecuteSeed(subject, seed, strategy, watch)};
}

absl::StatusOr<Recording> Record(const RunSpec& spec, const RecordOptions& options) {
  DETSIM_ASSIGN_OR_RETURN(
      const std::unique_ptr<Child> child,
      Child::Start({.limits = options.limits, .scramble_heap = options.scramble_heap},
                   [&](Uplink& uplink) { RecordInChild(spec, options, uplink); }));
  RecordingListener listener = {.options = options};
  Recording& recording = listener.recording;
  if (spec.plan == nullptr) {
    recording.plan_defect = "the process died while the workload was being generated";
  } else {
    recording.plan.workload = spec.plan->workload;
    recording.plan.noise =
        spec.nearby == 0 ? spec.plan->noise : internal::NearbyNoise(spec.plan->noise, spec.nearby);
  }
  while (!child->ended()) {
    if (options.interruptible && Interrupted()) return absl::CancelledError("interrupted");
    Child::Await(std::array{child.get()});
    child->Read([&](Frame kind, std::string_view payload) { listener.Hear(kind, payload); });
  }
  DETSIM_RETURN_IF_ERROR(listener.status);

  if (!listener.has_outcome) {
    Ending death = child->Death();
    recording.outcome = std::move(death.outcome);
    recording.tally = std::move(death.tally);
  }
  recording.outcome.set_seed(spec.seed);
  recording.output = child->output();
  if (recording.plan.deviations.size() > kMostDeviations) {
    recording.plan_defect = Concat("the run has more deviations than the limit of ",
                                   reports::WithCommas(kMostDeviations));
  }
  return std::move(recording);
}

}  // namespace detsim::runner
