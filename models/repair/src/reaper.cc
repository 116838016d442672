#include "detsim/repair/reaper.h"

#include <chrono>

#include "detsim/status_macros.h"
#include "migration.h"
#include "process.h"
#include "sweeper.h"

namespace detsim::repair {
namespace {

constexpr Duration kHeartbeatInterval = std::chrono::minutes(1);

}  // namespace

absl::Status RunReaper(Env& env, const Config& config, const Behaviour& behaviour) {
  Process process(env, config, behaviour);
  TaskGroup migration_writes(env);
  for (absl::Status status; !(status = Migrate(process, migration_writes)).ok();) {
    process.Report("migration", status);
    DETSIM_RETURN_IF_ERROR(env.Sleep(kBackOff, "retry migration"));
  }

  Sweeper sweeper(process);
  const Task sweeping = env.Spawn("sweeper", [&] { sweeper.Loop(); });
  while (true) {
    process.Report("heartbeat",
                   process.store.SaveHeartbeat(process.identity, 3 * kHeartbeatInterval));
    DETSIM_RETURN_IF_ERROR(env.Sleep(kHeartbeatInterval, "next heartbeat"));
  }
}

}  // namespace detsim::repair
