// Runs code that knows nothing of Env on a simulated node. Its threads, clocks, files and sockets
// are the simulator's:
//
//   sim.AddNode("db", detsim::posix::Process([] { RunServer("/data", 7000); }));
//
// docs/unmodified/unmodified-code.md lists what is covered, and what nodes still share.

#ifndef DETSIM_POSIX_H_
#define DETSIM_POSIX_H_

#include <cstdint>
#include <functional>

#include "absl/functional/function_ref.h"
#include "detsim/node.h"

namespace detsim::posix {

// What to try and to check in a process. docs/unmodified/thread-bugs.md says what each finds.
// `--set NAME=N` and DETSIM_SET override them for all nodes.
struct Options {
  // A data race in code that is compiled for preemption fails the run.
  bool check_races = false;
  // A use of freed memory fails the run, in any node.
  bool check_heap = false;
  // The search may make a timed wait run out, by pausing the node until its deadline.
  bool timeouts = false;
  // The search may make calls fail with EINTR and writes to files fall short, where POSIX allows.
  bool interruptions = false;
  // After how many wake-ups of periodic tasks a client's wait counts as stuck. 0 is never.
  std::int64_t stuck_after = 10'000;
};

// A node's main function that runs `main` as the first thread of a process. Each life of the node
// starts with fresh descriptors and a fresh copy of the globals of shared libraries. Other threads
// go on after `main` has returned.
NodeMain Process(std::function<void()> main);
NodeMain Process(std::function<void()> main, const Options& options);

// Runs `work` as ordinary simulator code, whose C library calls are real. A thread must make its
// calls on a Sim, a Node or an Env in here, except for Sim::Fail, Sim::Sometimes and Sim::Now.
// An exception that leaves `work` fails the run.
void Outside(absl::FunctionRef<void()> work);

}  // namespace detsim::posix

#endif  // DETSIM_POSIX_H_
