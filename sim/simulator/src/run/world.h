#ifndef DETSIM_RUN_WORLD_H_
#define DETSIM_RUN_WORLD_H_

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "cluster/cluster.h"
#include "cluster/injector.h"
#include "detsim/internal/controls.h"
#include "detsim/observe.h"
#include "network/network.h"
#include "network/partitions.h"
#include "network/sockets.h"
#include "record/names.h"
#include "record/tracer.h"
#include "run/checks.h"
#include "run/phases.h"
#include "run/traps.h"
#include "tasks/deadlock.h"
#include "tasks/scheduler.h"

namespace detsim::internal {

// Lists, so that an observer may add another.
struct Observers {
  bool WantsLog(Severity severity) const {
    return std::ranges::any_of(logs, [severity](const auto& log) { return severity >= log.first; });
  }

  std::list<std::function<void(const SentMessage&)>> sends;
  std::list<std::pair<Severity, std::function<void(const LogLine&)>>> logs;
  std::list<std::function<void(const GaugeReading&)>> gauges;
  std::list<std::function<void(std::string_view)>> crashes;
};

// The parts of one run. Each reaches the others through this.
class World {
 public:
  explicit World(const Controls& controls);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  // Abandons the tasks, then destroys the user's objects, whose destructors may still call an Env.
  void TearDown();

  // For the calls that a thread of the POSIX layer may make without leaving the layer first.
  void AsHarness(absl::FunctionRef<void()> work) const {
    leave_posix_layer != nullptr ? leave_posix_layer(work) : work();
  }

  void (*leave_posix_layer)(absl::FunctionRef<void()> work) = nullptr;
  bool spent_process = false;  // See SimAccess::SpentProcess.
  Tracer tracer;
  Scheduler scheduler;
  Injector injector;
  Cluster cluster;
  Network network;
  PartitionSet partitions;
  Sockets sockets;
  Checks checks;
  Traps traps;
  Phases phases;
  Observers observers;
  const std::uint64_t random_noise;
  std::vector<std::shared_ptr<void>> owned;
};

}  // namespace detsim::internal

#endif  // DETSIM_RUN_WORLD_H_
