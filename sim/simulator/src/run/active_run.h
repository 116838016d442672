#ifndef DETSIM_RUN_ACTIVE_RUN_H_
#define DETSIM_RUN_ACTIVE_RUN_H_

namespace detsim::internal {

class World;

// While it lives, `world` is the run that this thread's CurrentPosition describes, and to which an
// exception that leaves a task is reported. Throws if that run is active already.
class ActiveRun {
 public:
  explicit ActiveRun(World& world);
  ActiveRun(const ActiveRun&) = delete;
  ActiveRun& operator=(const ActiveRun&) = delete;
  ~ActiveRun();

 private:
  World* const outer_;
};

}  // namespace detsim::internal

#endif  // DETSIM_RUN_ACTIVE_RUN_H_
