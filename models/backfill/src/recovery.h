#ifndef DETSIM_BACKFILL_RECOVERY_H_
#define DETSIM_BACKFILL_RECOVERY_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "alarm.h"
#include "build.h"
#include "context.h"
#include "detsim/mutex.h"
#include "queue.h"

namespace detsim::backfill {

// A server's recovery worker, which starts every build of an index, and its backfill tasks.
class Recovery {
 public:
  Recovery(const Context& context, Queue& queue);
  ~Recovery() { Stop(); }

  // Does nothing if a worker with this scope runs. `waited` shortens the first wait.
  void Start(const std::string& scope, Duration waited = {});
  // Blocks until the worker has returned.
  void Stop();
  void Wake() { alarm_.Ring(); }

 private:
  struct Backfill {
    std::string index_id;
    Task task;
  };

  void StopWorker();
  void RunWorker(Duration waited);
  absl::Status Pass(bool sweep);
  absl::Status RecoverKeyspace(const std::string& account);
  absl::Status RecoverIndex(const std::string& account, const Index& index);
  bool IsStale(const Index& index) const;
  bool IsBuilding(const Index& index);
  absl::Status StartBackfill(Build build);
  void AwaitBackfills();

  const Context& context_;
  Queue& queue_;
  Alarm alarm_;

  Mutex backfills_mutex_;
  std::vector<Backfill> backfills_;

  Mutex control_mutex_;  // Held throughout Start and Stop.
  std::string scope_;
  Task worker_;
};

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_RECOVERY_H_
