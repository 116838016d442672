// Runs code that knows nothing of Env on a simulated node. Its threads, clocks, files and sockets
// are the simulator's:
//
//   sim.AddNode("db", detsim::posix::Process([] { RunServer("/data", 7000); }));
//
// docs/unmodified-code.md lists what is covered, and what nodes still share.

#ifndef DETSIM_POSIX_H_
#define DETSIM_POSIX_H_

#include <functional>

#include "absl/functional/function_ref.h"
#include "detsim/node.h"

namespace detsim::posix {

// A node's main function that runs `main` as the first thread of a process. Each life of the node
// starts with fresh descriptors and a fresh copy of the globals of shared libraries. Other threads
// go on after `main` has returned.
NodeMain Process(std::function<void()> main);

// Runs `work` as ordinary simulator code, whose C library calls are real. A thread must make its
// calls on a Sim, a Node or an Env in here, except for Sim::Fail, Sim::Sometimes and Sim::Now.
// An exception that leaves `work` fails the run.
void Outside(absl::FunctionRef<void()> work);

}  // namespace detsim::posix

#endif  // DETSIM_POSIX_H_
