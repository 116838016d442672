#include "detsim/sim.h"

#include <algorithm>
#include <stdexcept>

#include "detsim/internal/sim_access.h"
#include "run/world.h"

namespace detsim {

using internal::NodeKind;

Sim::Sim() : Sim(internal::Controls{}) {}

Sim::Sim(std::uint64_t noise_seed)
    : Sim(internal::Controls{.noise = {.seed = noise_seed, .latency = true, .random = true}}) {}

Sim::Sim(const internal::Controls& controls)
    : world_(std::make_unique<internal::World>(controls)) {}

Sim::~Sim() { world_->TearDown(); }

Node Sim::AddNode(std::string_view name, NodeMain main, Location where) {
  return Node(world_->cluster.Add(name, NodeKind::kServer, std::move(main), where));
}

Node Sim::AddNode(std::string_view name, NodeMain main, const NodeOptions& options,
                  Location where) {
  const Node node = AddNode(name, std::move(main), where);
  node.machine_->options = options;
  return node;
}

Node Sim::AddClient(std::string_view name, NodeMain main, Location where) {
  return Node(world_->cluster.Add(name, NodeKind::kClient, std::move(main), where));
}

Node Sim::AddFinalClient(std::string_view name, NodeMain main, Location where) {
  return Node(world_->cluster.Add(name, NodeKind::kFinalClient, std::move(main), where));
}

Node Sim::node(std::string_view name) {
  internal::NodeState* const found = world_->nodes.Find(name);
  if (found == nullptr) throw std::logic_error(Concat("no node is named '", name, "'"));
  return Node(internal::Machine::Of(*found));
}

void Sim::Own(std::shared_ptr<void> object) { world_->owned.push_back(std::move(object)); }

void Sim::Allow(const Faults& faults) {
  world_->injector.Allow(faults.rules_);
  for (const internal::FaultRule& rule : faults.rules_) {
    if (!rule.after.empty()) world_->checks.ExpectMilestone(rule.after);
  }
}

void Sim::HealAfter(Duration time) { world_->HealAt(time.count()); }

void Sim::Heal() { world_->cluster.Heal(); }

bool Sim::healed() const { return world_->injector.healed(); }

void Sim::SetLatency(Duration least, Duration most) { world_->network.SetLatency(least, most); }

void Sim::SetStepLimit(std::uint64_t steps) { world_->scheduler.SetStepLimit(steps); }

void Sim::SetStackSize(std::size_t bytes) { world_->scheduler.SetStackSize(bytes); }

void Sim::Fail(std::string_view invariant, std::string_view message, Location where) {
  world_->scheduler.Fail(invariant, message, internal::PlaceOf(where));
  if (world_->scheduler.current() != nullptr) world_->scheduler.LeaveForGood();
}

void Sim::Always(std::string_view invariant, std::function<absl::Status()> check, Location where) {
  world_->checks.AddAlways({std::string(invariant), std::move(check), where});
}

void Sim::Eventually(std::string_view invariant, Duration within,
                     std::function<absl::Status()> check, Location where) {
  if (within < Duration::zero() || within > internal::kLongestFault) {
    throw std::logic_error(Concat("'", invariant, "' needs a deadline of at most ",
                                  internal::kLongestFault, ", not ", within));
  }
  world_->checks.AddEventually({std::string(invariant), std::move(check), where, within});
}

void Sim::Sometimes(const Label& name, bool reached) { world_->checks.Sometimes(name, reached); }

void Sim::NoteState(std::uint64_t hash) { world_->checks.NoteState(hash); }

void Sim::OnSend(std::function<void(const SentMessage&)> observer) {
  world_->network.hooks().observers.push_back(std::move(observer));
}

void Sim::OnLog(Severity least, std::function<void(const LogLine&)> observer) {
  world_->checks.log_observers.emplace_back(least, std::move(observer));
}

void Sim::OnGauge(std::function<void(const GaugeReading&)> observer) {
  world_->checks.gauge_observers.push_back(std::move(observer));
}

void Sim::OnCrash(std::function<void(std::string_view)> observer) {
  world_->crash_observers.push_back(std::move(observer));
}

void Sim::DescribePayloads(std::function<std::string(const SentMessage&)> describe) {
  world_->network.hooks().describe = std::move(describe);
}

Duration Sim::Now() const { return Duration(world_->scheduler.now()); }

WallTime Sim::WallNow() const { return internal::kStartOfRun + Now(); }

const Verdict& Sim::Run() {
  world_->RunToEnd();
  return verdict();
}

void Sim::RunFor(Duration duration) {
  world_->RunFor(duration, /*watch=*/false, [] { return false; });
}

bool Sim::RunUntil(absl::FunctionRef<bool()> done, Duration limit) {
  world_->RunFor(limit, /*watch=*/true, done);
  return done();
}

const Verdict& Sim::verdict() { return world_->CurrentVerdict(); }

MessageTrap Sim::Hold(MessageMatch match) {
  return MessageTrap(world_->traps.Add(std::move(match), /*holds=*/true));
}

MessageTrap Sim::Drop(MessageMatch match) {
  return MessageTrap(world_->traps.Add(std::move(match), /*holds=*/false));
}

TaskTrap Sim::PauseAt(PointMatch match) { return TaskTrap(world_->traps.Add(std::move(match))); }

PartitionCut Sim::Partition(const PartitionSide& a, const PartitionSide& b) {
  return {*world_, a, b, /*one_way=*/false};
}

PartitionCut Sim::PartitionOneWay(const PartitionSide& from, const PartitionSide& to) {
  return {*world_, from, to, /*one_way=*/true};
}

void Sim::Reconnect() {
  if (!world_->network.partitions().any()) return;
  world_->tracer.NoteScripted(internal::Kind::kPlain, world_->scheduler.now(), "reconnected  all");
  world_->network.partitions().EndAll();
}

void Sim::After(Duration delay, std::function<void()> callback) {
  if (!callback) throw std::logic_error("Sim::After has no function to call");
  const Duration wait = std::max(delay, Duration::zero());
  world_->checks.At(internal::Later(world_->scheduler.now(), wait.count()), std::move(callback));
}

void internal::SimAccess::NoteFailure(Sim& sim, std::string_view invariant,
                                      std::string_view message, std::string_view place) {
  sim.world_->scheduler.Fail(invariant, message, place);
}

void internal::SimAccess::NoteException(Sim& sim) { sim.world_->scheduler.FailOnException(); }

const Verdict& internal::SimAccess::Finish(Sim& sim) {
  return sim.world_->scheduler.failed() || sim.world_->ended() ? sim.verdict() : sim.Run();
}

void internal::SimAccess::TearDown(Sim& sim) { sim.world_->TearDown(); }

}  // namespace detsim
