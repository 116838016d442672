#ifndef DETSIM_SCENARIOS_PERFORM_H_
#define DETSIM_SCENARIOS_PERFORM_H_

#include <chrono>
#include <vector>

#include "detsim/env.h"
#include "detsim/workload.h"

namespace detsim {

// Runs each operation in a task named after its id, and waits for all. One starts `delay_ms` after
// the start of the one before, or after its end if it has a field `waits` that is set.
template <class Op, class Perform>
void PerformInTasks(Env& env, const Workload& workload, const Perform& perform) {
  std::vector<Task> started;
  started.reserve(workload.operations.size());
  for (const Operation& operation : workload.operations) {
    const Op& op = operation.As<Op>();
    if constexpr (requires { op.waits(); }) {
      if (op.waits() && !started.empty()) started.back().Join().IgnoreError();
    }
    env.Sleep(std::chrono::milliseconds(op.delay_ms()), "next operation").IgnoreError();
    started.push_back(env.Spawn(Concat("op-", operation.id), [&] { perform(operation); }));
  }
  for (Task& task : started) task.Join().IgnoreError();
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_PERFORM_H_
