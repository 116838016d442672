#ifndef DETSIM_SIM_H_
#define DETSIM_SIM_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/faults.h"
#include "detsim/internal/project_root.h"
#include "detsim/node.h"
#include "detsim/observe.h"
#include "detsim/script.h"
#include "detsim/verdict.h"

namespace detsim {

namespace internal {
struct Controls;
class World;
}  // namespace internal

// One run of a cluster, on the calling thread, in fake time. Describe the cluster, then Run it:
//
//   1. Nodes and clients start, and the allowed faults strike.
//   2. When the clients have returned, or at HealAfter, the cluster heals: no new faults, the
//      search's crashes, and all partitions and pauses, end. Delays and stalls run their course.
//   3. Once they have, and the clients have returned, the final clients run.
//   4. The run passes as soon as every Eventually check holds.
//
// The first failure ends the run. Tasks still alive at the end are abandoned, as in a crash.
//
// Callbacks given to a Sim stand outside the cluster. They may read any state, but must not block
// or take a node's locks. Misuse, such as two nodes of one name, throws std::logic_error.
class Sim {
 public:
  // The plain run: no faults, constant latency, tasks first in first out. For stories.
  Sim();
  // The plain run, except that `noise_seed` varies latencies and Env::Random.
  explicit Sim(std::uint64_t noise_seed);
  // For detsim's own runner.
  explicit Sim(const internal::Controls& controls);
  Sim(const Sim&) = delete;
  Sim& operator=(const Sim&) = delete;
  ~Sim();

  // ---- The cluster. Nodes may also be added while it runs.

  Node AddNode(std::string_view name, NodeMain main, Location where = Location::current());
  Node AddNode(std::string_view name, NodeMain main, const NodeOptions& options,
               Location where = Location::current());
  // A node that the run waits for.
  Node AddClient(std::string_view name, NodeMain main, Location where = Location::current());
  // A client that starts once the cluster has healed and the other clients have returned.
  Node AddFinalClient(std::string_view name, NodeMain main, Location where = Location::current());

  Node node(std::string_view name);

  // Makes a `T` that lives as long as the Sim: a stand-in's storage, or a checker's notes.
  template <class T, class... Args>
  T& Make(Args&&... args) {
    auto owned = std::make_shared<T>(std::forward<Args>(args)...);
    T& made = *owned;
    Own(std::move(owned));
    return made;
  }

  // ---- Faults and limits

  // A pattern that matches no node by the time the run starts is an error.
  void Allow(const Faults& faults);
  // Ends the faults at this time, even if clients are still at work.
  void HealAfter(Duration time);
  // Ends them now.
  void Heal();
  bool healed() const;

  // A message takes between these to arrive. By default, 1 to 10 ms.
  void SetLatency(Duration least, Duration most);
  // A step is one task running until its next wait, lock or point. By default, 10 million.
  void SetStepLimit(std::uint64_t steps);
  // For tasks started from now on. By default 256 KiB, or 1 MiB under AddressSanitizer.
  void SetStackSize(std::size_t bytes);

  // ---- Checks

  // Fails the run. Called from a task, or from an observer of one, it does not return.
  void Fail(std::string_view invariant, std::string_view message,
            Location where = Location::current());

  // `check` must give OK after every step. Where it is costly, call Fail from an observer instead.
  void Always(std::string_view invariant, std::function<absl::Status()> check,
              Location where = Location::current());

  // `check` must give OK no later than `within` after the last fault has run its course and the
  // last client has returned. It is polled, and its last error is the failure's message.
  void Eventually(std::string_view invariant, Duration within, std::function<absl::Status()> check,
                  Location where = Location::current());

  // As Env::Sometimes.
  void Sometimes(const Label& name, bool reached = true);

  // Tells the search that the cluster is in the state with this hash. Some runs strike just after
  // a change of state, and `guided` keeps those that reach a new one. Keep it coarse.
  void NoteState(std::uint64_t hash);

  // ---- Observers

  void OnSend(std::function<void(const SentMessage&)> observer);
  void OnLog(Severity least, std::function<void(const LogLine&)> observer);
  void OnGauge(std::function<void(const GaugeReading&)> observer);
  // Called as a node crashes, once its tasks are gone.
  void OnCrash(std::function<void(std::string_view node)> observer);

  // Gives traces and reports the words for messages, such as those of a format of your own. For an
  // empty answer they show the protobuf, or else the bytes. Few runs call `describe`, so it must do
  // no more. On a stream it sees one write at a time.
  void DescribePayloads(std::function<std::string(const SentMessage&)> describe);

  // The true time since the start, and the true wall time, which starts at 2024-01-01 00:00 UTC.
  Duration Now() const;
  WallTime WallNow() const;

  // ---- Running. None of these may be called from a task or a callback.

  // Runs to the end.
  const Verdict& Run();

  // Stays in the first phase, and stops early if the run fails.
  void RunFor(Duration duration);
  // As RunFor, but tests `done` after every step. False if it has not held within `limit`.
  bool RunUntil(absl::FunctionRef<bool()> done, Duration limit = std::chrono::hours(24));

  // The run so far.
  const Verdict& verdict();

  // ---- Scripts. Where several traps match, the oldest catches. Healing releases none of them.

  MessageTrap Hold(MessageMatch match);
  MessageTrap Drop(MessageMatch match);
  TaskTrap PauseAt(PointMatch match);

  // Cuts the nodes matching `a` off from those matching `b`, until End, Reconnect or healing.
  // Messages on their way are lost too. A node that matches both counts for `a`.
  //
  //   auto cut = sim.Partition({"s1", "s4"}, kTheRest);
  //   sim.After(2s, [=] { cut.End(); });
  PartitionCut Partition(const PartitionSide& a, const PartitionSide& b);
  PartitionCut PartitionOneWay(const PartitionSide& from, const PartitionSide& to);
  // Ends all partitions, those that the search has made among them.
  void Reconnect();

  // Calls `callback` once `delay` of true time has passed, unless the run is over by then.
  void After(Duration delay, std::function<void()> callback);

 private:
  friend class internal::SimAccess;

  void Own(std::shared_ptr<void> object);

  std::unique_ptr<internal::World> world_;
};

}  // namespace detsim

#endif  // DETSIM_SIM_H_
