// The part of a machine that decides, describes and carries out its own faults.

#include <cstdlib>
#include <optional>

#include "detsim/internal/cluster/engine.h"

namespace detsim::internal {
namespace {

static_assert((kStepFaults | kFatalFaults | KindsWith(KindTraits::kAtStart)) ==
                  SetOf(Kind::kStall, Kind::kCrash, Kind::kPowerLoss, Kind::kPause,
                        Kind::kClockJump, Kind::kClockOffset, Kind::kClockDrift, Kind::kIsolation,
                        Kind::kPeerIsolation, Kind::kReuse),
              "this file must handle each fault of a node, but the POSIX layer's kReuse");

std::string DescribeClockFault(std::string_view node, const Outcome& outcome) {
  const std::int64_t size = std::abs(outcome.amount);
  if (outcome.kind == Kind::kClockDrift) {
    return Concat("skewed  ", node, "'s clocks to run ", size, " ppm ",
                  outcome.amount < 0 ? "slow" : "fast");
  }
  return Concat("skewed  ", node, "'s wall clock to ", Duration(size),
                outcome.amount < 0 ? " behind" : " ahead");
}

std::string DescribeClockJump(const NodeState& node, const Outcome& outcome) {
  const std::int64_t change = outcome.amount - node.clock.offset;
  return Concat("jumped  ", node.name, "'s wall clock, set ", change < 0 ? "back" : "forward",
                " by ", Duration(std::abs(change)));
}

std::string DescribeStall(const TaskState& task) {
  return Concat("stalled  ", FullNameOf(task), " for ", Duration(task.stall),
                task.verb == Verb::kWait ? " after waiting at " : " at ", DescribeSite(task));
}

std::string DescribeOutage(Kind kind, std::string_view node) {
  if (kind == Kind::kPeerIsolation) return Concat("isolated  ", node, " from the other servers");
  if (kind == Kind::kIsolation) return Concat("isolated  ", node);
  if (kind == Kind::kPowerLoss) return Concat("powered off  ", node);
  return Concat(kind == Kind::kCrash ? "crashed  " : "paused  ", node);
}

}  // namespace

void Machine::BeginFaults() {
  engine.injector.Admit(*this);
  if (!engine.injector.injecting()) return;
  const auto decide = [this](Kind fault, const Label& label) -> std::int64_t {
    if ((engine.injector.FaultsOn(*this) & SetOf(fault)) == 0) return 0;
    const std::uint64_t path = engine.tracer.NamePath(0, Verb::kSpawn, name, name_hash, 1);
    Visit visit = VisitUnder(path, RoleOf(name), Verb::kChoose, label, 1);
    visit.where = added_at;
    const auto describe = [this](const Outcome& it) { return DescribeClockFault(name, it); };
    return engine.injector.Decide(visit, *this, SetOf(fault), {}, describe).amount;
  };
  if (const std::int64_t drift = clock.drift == 0 ? decide(Kind::kClockDrift, "clock drift") : 0) {
    engine.scheduler.SetDrift(*this, drift);
  }
  if (const std::int64_t offset = decide(Kind::kClockOffset, "clock offset"))
    SetClockOffset(offset);
}

void Machine::AtStep(TaskState& task) {
  Scheduler& scheduler = engine.scheduler;
  // With nothing due later, a stall does no more than a reordering can. Memory accesses are so many
  // that stalls at them would take the order of threads out of the strategy's hands.
  if (IsMemory(task.object) && scheduler.events().next_time() == kEndOfTime) return;
  const Outcome outcome =
      engine.injector.Ask(task, step_faults, engine.injector.ProfileOf(*this), *this);
  if (outcome.kind == Kind::kPlain) [[likely]]
    return;
  const bool recording = engine.tracer.recording();
  if (outcome.kind == Kind::kStall) {
    task.stall = outcome.amount;
    if (recording) scheduler.NoteStall(task, outcome, DescribeStall(task));
  } else if (outcome.kind == Kind::kClockJump) {
    if (recording) scheduler.NoteDeviation(task, *this, outcome, DescribeClockJump(*this, outcome));
    SetClockOffset(outcome.amount);
  } else {
    CrashOrPause(task, outcome, [&] {
      return Concat(outcome.detail == 0 ? "as" : Concat(Duration(outcome.detail), " after"), " ",
                    task.name, " reached ", DescribeSite(task));
    });
  }
}

void Machine::AtMilestone(const Label& milestone, Location where) {
  Scheduler& scheduler = engine.scheduler;
  scheduler.Note(Event::POINT, this, milestone.text(), where);
  if (!up || !engine.injector.deciding()) return;
  const Injector::Profile outages = engine.injector.PassMilestone(*this, milestone);
  if (outages.kinds == 0) return;
  const Visit visit = scheduler.actor().PassBy(Verb::kMilestone, milestone, where);
  const Outcome outcome = engine.injector.Ask(visit, outages.kinds, outages, *this);
  if (outcome.kind == Kind::kPlain) return;
  CrashOrPause(visit, outcome, [&] {
    return Concat(outcome.detail == 0 ? "at" : Concat(Duration(outcome.detail), " after"),
                  " the milestone ", DescribeSite(visit));
  });
}

void Machine::CrashOrPause(const Visit& visit, const Outcome& outcome,
                           absl::FunctionRef<std::string()> when) {
  Scheduler& scheduler = engine.scheduler;
  const Time delay = outcome.detail;
  std::optional<Scheduler::DeferredDeviation> deferred;
  if (engine.tracer.recording()) {
    const std::string words =
        Concat(DescribeOutage(outcome.kind, name), " for ", Duration(outcome.amount), ", ", when());
    if (delay > 0) {
      deferred = scheduler.DeferDeviation(visit, outcome, words);
    } else {
      scheduler.NoteDeviation(visit, *this, outcome, words);
    }
  }
  if (delay <= 0) return BeginOutage(outcome.kind, outcome.amount);
  scheduler.At(Later(scheduler.now(), delay), [this, outcome, deferred, in_life = life] {
    if (engine.injector.healed() || !up || life != in_life) return;
    if (deferred) engine.scheduler.NoteEffect(*deferred, *this, /*task=*/nullptr);
    BeginOutage(outcome.kind, outcome.amount);
  });
}

void Machine::BeginOutage(Kind fault, Time length) {
  if (fault == Kind::kIsolation || fault == Kind::kPeerIsolation) {
    PartitionSet& partitions = engine.network.partitions();
    partitions.Begin(partitions.SidesAround(*this, fault), Later(engine.scheduler.now(), length));
    return;
  }
  if (fault == Kind::kPause && paused) return;
  engine.scheduler.At(Later(engine.scheduler.now(), length), [this, begun = changes + 1] {
    if (changes == begun) Recover();
  });
  restart_owed = fault != Kind::kPause;
  if (fault == Kind::kPause) return Pause();
  fault == Kind::kPowerLoss ? PowerOff(Unsynced::kUpToTheSearch) : Crash();
}

void Machine::Recover() {
  Resume();
  if (restart_owed) Start();
}

}  // namespace detsim::internal
