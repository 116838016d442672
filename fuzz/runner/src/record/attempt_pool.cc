#include "record/attempt_pool.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <optional>
#include <utility>

#include "detsim/internal/formats/plan_codec.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/process/worker.h"
#include "detsim/internal/record/record.h"
#include "detsim/internal/sim_access.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"

namespace detsim::runner {
namespace {

std::string EncodeAttempt(const internal::Plan& plan, std::uint64_t nearby) {
  proto::ReplayFile request;
  request.set_seed(nearby);
  EncodeStart(plan.workload, plan.noise, request);
  request.mutable_deviation()->Add(plan.deviations.begin(), plan.deviations.end());
  return request.SerializeAsString();
}

}  // namespace

void AttemptPool::ReuseWorkersIfRepeatable(const internal::Plan& plan,
                                           const proto::RunOutcome& expected) {
  reuses_ = true;
  const AttemptResult second = Run(plan, 0);  // A failure is run again, to record it.
  reuses_ = !slots_.empty() && SameRun(second.outcome, expected);
  if (!reuses_) slots_.clear();
}

bool AttemptPool::IsUnderway(const Request& request) const {
  return finished_.contains(request) || std::ranges::count(queued_, request) != 0 ||
         std::ranges::any_of(
             slots_, [&](const Slot& slot) { return slot.busy && slot.request == request; });
}

void AttemptPool::RunAhead(const internal::Plan& plan, std::uint64_t nearby) {
  Request request = EncodeAttempt(plan, nearby);
  if (!IsUnderway(request)) queued_.push_back(std::move(request));
}

void AttemptPool::ForgetRunsAhead() {
  queued_.clear();
  finished_.clear();
}

AttemptResult AttemptPool::Run(const internal::Plan& plan, std::uint64_t nearby) {
  const Request request = EncodeAttempt(plan, nearby);
  if (!IsUnderway(request)) queued_.push_front(request);
  for (Dispatch(); !finished_.contains(request); Dispatch()) {
    if (Interrupted()) return {absl::CancelledError("interrupted")};
    std::vector<Child*> children;
    for (const Slot& slot : slots_) children.push_back(slot.child.get());
    Child::Await(children);
    for (Slot& slot : slots_) Collect(slot);
    slots_.remove_if([](const Slot& slot) { return slot.retired; });
  }
  AttemptResult result = std::move(finished_.extract(request).mapped());
  const bool lacks_deviations = restores_ && result.outcome.has_failure() &&
                                reports::SameIdentity(result.outcome.failure(), sought_);
  return lacks_deviations ? RecordAgain(plan, nearby) : result;
}

AttemptResult AttemptPool::RecordAgain(const internal::Plan& plan, std::uint64_t nearby) const {
  absl::StatusOr<Recording> recording = Record({subject_, &plan, nearby}, {.limits = limits_});
  if (!recording.ok()) return {recording.status()};
  return {.outcome = std::move(recording->outcome),
          .deviations = std::move(recording->plan.deviations)};
}

void AttemptPool::Dispatch() {
  while (!queued_.empty() && std::cmp_less(std::ranges::count_if(slots_, &Slot::busy), jobs_)) {
    if (absl::Status status = Assign(queued_.front()); !status.ok()) {
      finished_[queued_.front()] = {std::move(status)};
    }
    queued_.pop_front();
  }
}

absl::Status AttemptPool::Assign(Request request) {
  const auto idle = std::ranges::find(slots_, false, &Slot::busy);
  if (idle != slots_.end() && request.size() <= idle->inbox->size()) {
    std::ranges::copy(request, idle->inbox->begin());
    idle->child->Assign({.count = request.size()});
    idle->request = std::move(request);
    idle->busy = true;
    return absl::OkStatus();
  }
  if (idle != slots_.end()) slots_.erase(idle);
  std::list<Slot> added(1);
  Slot& slot = added.front();
  slot.request = std::move(request);
  slot.busy = true;
  DETSIM_ASSIGN_OR_RETURN(slot.child,
                          Child::Start({.limits = limits_, .keep_stdout = false},
                                       [&](ParentChannel& channel) { Work(slot, channel); }));
  slots_.splice(slots_.end(), added);
  return absl::OkStatus();
}

void AttemptPool::Collect(Slot& slot) {
  AttemptResult& result = slot.result;
  bool done = false;
  slot.child->Read([&](Frame kind, std::string_view payload) {
    if (kind == Frame::kDeviation) ParseFrame(payload, result.deviations.emplace_back());
    if (kind == Frame::kOutcome) ParseFrame(payload, result.outcome);
    if (kind == Frame::kError) result.error = ErrorInFrame(payload);
    if (kind == Frame::kBatchDone) {
      done = true;
      slot.retired = !payload.empty();
    }
  });
  slot.retired = slot.retired || slot.child->ended();
  if (!slot.busy || (!done && !slot.retired)) return;
  if (!done && result.error.ok()) {
    absl::StatusOr<RunResult> death = slot.child->Death();
    result.error = death.status();
    if (death.ok()) result.outcome = std::move(death->outcome);
  }
  slot.busy = false;
  finished_[std::move(slot.request)] = std::exchange(result, {});
}

[[gnu::noinline]] void AttemptPool::Work(const Slot& slot, ParentChannel& channel) const {
  const std::uint64_t retire_at = RetireAtMib(limits_);
  std::optional<Snapshot> snapshot;
  if (restores_) snapshot.emplace(__builtin_frame_address(0));
  for (std::string_view request = slot.request;;
       request = {slot.inbox->data(), channel.AwaitBatch().count}) {
    const bool goes_on = Recover(Serve(request, channel), snapshot) && (reuses_ || restores_) &&
                         ResidentGrowthMib() < retire_at;
    channel.Send(Frame::kBatchDone, goes_on ? "" : ".");
    channel.WakeParent();
    if (!goes_on) ExitChild(EXIT_SUCCESS);
  }
}

// Most attempts pass, and a run that is not recorded is much cheaper.
internal::Leftovers AttemptPool::Serve(std::string_view request, ParentChannel& channel) const {
  proto::ReplayFile decoded;
  ParseFrame(request, decoded);
  internal::Plan plan;
  if (absl::Status status = DecodeStart(decoded, plan); !status.ok())
    throw ChildError{std::move(status)};
  auto& deviations = *decoded.mutable_deviation();
  plan.deviations.assign(std::make_move_iterator(deviations.begin()),
                         std::make_move_iterator(deviations.end()));
  const RunSpec spec = {subject_, &plan, decoded.seed()};
  if (reuses_ || restores_) {
    BeginRun();
    const Verdict verdict = spec.Execute().verdict;
    EndRun();
    ThrowIfLimitIsToBlame(verdict);
    proto::RunOutcome outcome = OutcomeOf(verdict);
    const internal::Leftovers leftovers = internal::SimAccess::LeftoversOf(verdict);
    if (leftovers != internal::Leftovers::kNone || restores_ || !verdict.failure ||
        !reports::SameIdentity(outcome.failure(), sought_)) {
      if (!restores_) outcome.clear_failure();
      channel.Send(Frame::kOutcome, outcome);
      return leftovers;
    }
  }
  RecordInChild(spec, {}, channel);
  return internal::Leftovers::kNone;
}

}  // namespace detsim::runner
