#include <utility>

#include "detsim/internal/cluster/engine.h"

namespace detsim::internal {

NodeDisk& Machine::disk() {
  if (disk_ == nullptr)
    disk_ = std::make_unique<NodeDisk>(engine.scheduler, engine.injector, *this);
  return *disk_;
}

void Machine::SetAwaited(bool is_awaited) {
  if (kind == NodeKind::kServer || std::exchange(awaited, is_awaited) == is_awaited) return;
  engine.clients_at_work += is_awaited ? 1 : -1;
  if (engine.clients_at_work == 0) engine.scheduler.Interrupt();
}

template <class... Parts>
void Machine::NoteChange(Event::Kind change, const Parts&... text) {
  ++changes;
  engine.tracer.AddToHash(name_hash, change);
  engine.scheduler.Note(change, this, "", {}, text...);
}

void Machine::Start() {
  if (up) return;
  up = powered = true;
  restart_owed = false;
  NoteChange(Event::START, "life ", ++life);
  SetAwaited(true);
  const std::uint64_t path = engine.tracer.NamePath(0, Verb::kSpawn, name, name_hash, life);
  const auto run_main = [this] {
    constexpr Time kRestartDelay = 100'000'000;
    main(env);
    if (options.restart_on_return) {
      engine.scheduler.Note(Event::LOG, this, "info", added_at,
                            "main returned, so the process exits");
      BeginOutage(Kind::kCrash, kRestartDelay);
    }
    SetAwaited(false);
  };
  engine.scheduler.Start(*this, {path, RoleOf(name), "main"}, run_main, added_at);
}

void Machine::Kill() {
  up = paused = false;
  NoteChange(Event::CRASH, powered ? "" : "power loss");
  SetAwaited(false);
  engine.scheduler.Abandon(this);
  engine.network.sockets().CloseAll(this);
  if (disk_ != nullptr) disk_->process.CloseAll();
}

void Machine::AnnounceCrash() {
  for (const auto& observer : engine.crash_observers) observer(name);
  if (engine.scheduler.actor().node == this) engine.scheduler.LeaveForGood();
}

void Machine::Crash() {
  if (!up) return;
  Kill();
  streams().OnKill();
  AnnounceCrash();
}

void Machine::PowerOff(Unsynced unsynced) {
  if (!std::exchange(powered, false)) return;
  const bool was_up = up;
  Kill();
  streams().OnPowerLoss();
  if (disk_ != nullptr) {
    disk_->test.CloseAll();
    disk_->process.LosePower(unsynced);
  }
  if (was_up) AnnounceCrash();
}

void Machine::Pause() {
  if (!up || std::exchange(paused, true)) return;
  NoteChange(Event::PAUSE);
  engine.scheduler.HoldTasksOf(*this);
}

void Machine::Resume() {
  if (!std::exchange(paused, false)) return;
  NoteChange(Event::RESUME);
  engine.scheduler.ReleaseTasksOf(*this);
}

void Machine::SetClockOffset(std::int64_t offset) {
  clock.offset = offset;
  engine.tracer.AddToHash(name_hash, offset);
  engine.scheduler.Note(Event::CLOCK, this, "", {}, "offset ", Duration(offset));
}

}  // namespace detsim::internal
