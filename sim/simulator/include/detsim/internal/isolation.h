#ifndef DETSIM_INTERNAL_ISOLATION_H_
#define DETSIM_INTERNAL_ISOLATION_H_

namespace detsim::internal {

// Set by a run whose code keeps state in globals. The runner gives the next seed a new process.
inline bool process_is_spent = false;

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_ISOLATION_H_
