#include "detsim/internal/record/record.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>

#include "detsim/internal/formats/plan_codec.h"
#include "detsim/internal/process/child.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/symbols.h"
#include "detsim/internal/utf8.h"
#include "detsim/reports/format.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// Protobuf refuses to parse a string field that is not UTF-8, and users' text can be anything.
template <class Message>
void SendWithValidText(ParentChannel& channel, Frame kind, Message message,
                       std::initializer_list<std::string* (Message::*)()> fields) {
  for (const auto field : fields) {
    std::string& text = *(message.*field)();
    text = internal::AsUtf8(text);
  }
  channel.Send(kind, message);
}

class StreamingRecorder : public internal::Recorder {
 public:
  StreamingRecorder(ParentChannel& channel, bool wants_events)
      : channel_(channel), wants_events_(wants_events) {}

  void OnDeviation(const proto::Deviation& deviation) override {
    // One past the limit tells the parent that there were too many.
    if (deviations_++ <= kMaxDeviations) Send(Frame::kDeviation, deviation);
  }
  void OnShortened(std::uint64_t index, const proto::Deviation& deviation) override {
    if (index > kMaxDeviations) return;
    channel_.SendNumbers(Frame::kShortening, std::array{index});
    Send(Frame::kDeviation, deviation);
  }
  void OnScriptedFault(const proto::Deviation& fault) override {
    if (scripted_faults_++ < kMaxDeviations) Send(Frame::kScripted, fault);
  }
  void OnLateEffect(std::size_t index, std::int64_t time_ns) override {
    channel_.SendNumbers(Frame::kLateEffect,
                         std::array<std::uint64_t, 2>{index, static_cast<std::uint64_t>(time_ns)});
  }
  void OnCheckpoint(std::uint64_t step, std::uint64_t hash) override {
    channel_.SendNumbers(Frame::kCheckpoint, std::array{step, hash});
  }
  bool WantsEvents() const override { return wants_events_; }
  void OnEvent(const proto::Event& event) override {
    using proto::Event;
    SendWithValidText(channel_, Frame::kEvent, event,
                      {&Event::mutable_node, &Event::mutable_task, &Event::mutable_peer,
                       &Event::mutable_label, &Event::mutable_text, &Event::mutable_place});
  }

 private:
  void Send(Frame kind, const proto::Deviation& deviation) {
    SendWithValidText(channel_, kind, deviation,
                      {&proto::Deviation::mutable_description, &proto::Deviation::mutable_place});
  }

  ParentChannel& channel_;
  bool wants_events_;
  std::size_t deviations_ = 0;
  std::size_t scripted_faults_ = 0;
};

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
        ParseFrame(payload, shortened ? recording.plan.deviations.at(*shortened)
                                      : recording.plan.deviations.emplace_back());
        shortened.reset();
        break;
      case Frame::kShortening:
        shortened = NumberIn(payload);
        break;
      case Frame::kScripted:
        ParseFrame(payload, recording.scripted_faults.emplace_back());
        break;
      case Frame::kLateEffect:
        if (NumberIn(payload) >= recording.plan.deviations.size()) break;
        recording.plan.deviations[NumberIn(payload)].set_time_ns(
            static_cast<std::int64_t>(NumberIn(payload, 1)));
        break;
      case Frame::kCheckpoint:
        recording.checkpoints.push_back({NumberIn(payload, 0), NumberIn(payload, 1)});
        break;
      case Frame::kEvent:
        if (!ParseFrame(payload, event)) break;
        for (std::string* text :
             {event.mutable_label(), event.mutable_text(), event.mutable_place()}) {
          internal::NameSourceLines(*text);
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
  std::optional<std::size_t> shortened;
};

}  // namespace

internal::Replayed RunSpec::Execute(
    const internal::Watch& watch,
    const std::function<void(const internal::Start&)>& on_start) const {
  if (branch) return {internal::ExecuteBranch(subject, *plan, *branch, watch)};
  if (plan != nullptr) return internal::ExecutePlan(subject, *plan, watch, nearby);
  const internal::Start start = ValueOrChildError(strategy->Repeat(trial));
  if (on_start) on_start(start);
  return {internal::Execute(subject, start.workload, start.noise, *start.decider, watch)};
}

RunSpec SpecOfRun(const internal::Subject& subject, const internal::Strategy& strategy,
                  const proto::RunOutcome& outcome) {
  return {
      .subject = subject, .trial = {outcome.seed(), outcome.corpus_entry()}, .strategy = &strategy};
}

RunSpec SpecOfReplay(const Replay& replay, std::uint64_t nearby) {
  return {replay.subject, &replay.plan, nearby, {replay.outcome.seed()}};
}

void RecordInChild(const RunSpec& spec, const RecordOptions& options, ParentChannel& channel) {
  BeginRun();
  if (options.warm_up) options.warm_up();
  StreamingRecorder recorder(channel, options.on_event != nullptr);
  const internal::Replayed replayed =
      spec.Execute({.recorder = &recorder}, [&](const internal::Start& start) {
        proto::ReplayFile encoded;
        EncodeStart(start.workload, start.noise, encoded);
        channel.Send(Frame::kPlan, encoded);
      });
  EndRun();
  ThrowIfLimitIsToBlame(replayed.verdict);
  for (const std::uint64_t index : replayed.unused) {
    channel.SendNumbers(Frame::kUnused, std::array{index});
  }
  channel.Send(Frame::kTally, TallyOf(replayed.verdict));
  channel.Send(Frame::kOutcome, OutcomeOf(replayed.verdict));
}

absl::StatusOr<Recording> Record(const RunSpec& spec, const RecordOptions& options) {
  DETSIM_ASSIGN_OR_RETURN(
      const std::unique_ptr<Child> child,
      Child::Start({.limits = options.limits, .scramble_heap = options.scramble_heap},
                   [&](ParentChannel& channel) { RecordInChild(spec, options, channel); }));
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
    DETSIM_ASSIGN_OR_RETURN(static_cast<RunResult&>(recording), child->Death());
  }
  recording.outcome.set_seed(spec.trial.seed);
  recording.output = child->output();
  if (recording.plan.deviations.size() > kMaxDeviations) {
    recording.plan_defect = Concat("the run has more deviations than the limit of ",
                                   reports::WithCommas(kMaxDeviations));
  }
  return std::move(recording);
}

absl::StatusOr<Recording> RecordToTheEnd(const RunSpec& spec, const RecordOptions& options) {
  if (!options.on_event) return Record(spec, options);
  proto::Event last;
  bool announced = false;  // A task goes on for a while after a failed GoogleTest assertion.
  RecordOptions watched = options;
  watched.on_event = [&](const proto::Event& event) {
    announced = announced || event.kind() == proto::Event::FAILURE;
    options.on_event(last = event);
  };
  DETSIM_ASSIGN_OR_RETURN(Recording recording, Record(spec, watched));
  if (!recording.outcome.has_failure() || announced) return recording;
  const proto::Failure& failure = recording.outcome.failure();
  proto::Event death;
  death.set_kind(proto::Event::FAILURE);
  death.set_step(std::max(last.step(), recording.outcome.steps()));
  death.set_time_ns(std::max(last.time_ns(), failure.time_ns()));
  death.set_node(failure.node());
  death.set_task(failure.task());
  death.set_task_id(failure.task() == last.task() ? last.task_id() : 0);
  death.set_label(failure.invariant());
  death.set_text(failure.message());
  death.set_place(failure.place());
  options.on_event(death);
  return recording;
}

}  // namespace detsim::runner
