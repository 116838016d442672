// Puts a process's memory back as it was, in place of forking a fresh process for each run. Most of
// what a short forked run costs is the kernel's copying and freeing of mappings, and the first
// touch of each page. A restored process keeps both.

#ifndef DETSIM_INTERNAL_PROCESS_SNAPSHOT_H_
#define DETSIM_INTERNAL_PROCESS_SNAPSHOT_H_

#include "detsim/internal/process/shared.h"

namespace detsim::runner {

// For a process with one thread. Shared memory is left alone, and so is all that the kernel keeps
// but the mappings.
class Snapshot {
 public:
  // Not where code coverage is measured, since its counts would go back with the rest.
  static bool IsAllowed();

  // `frame` is the frame address of the function that has this as a local, and calls Restore. Its
  // locals keep their values, so none of them may own memory on the heap.
  explicit Snapshot(const void* frame);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  // Also removes the mappings that have been added. Those of the snapshot must be as they were.
  // False if a descriptor has been left open, or there is too much memory for this to pay. The
  // heap may then be damaged, so the process must exit without using it.
  [[nodiscard]] bool Restore();

 private:
  class State;

  Shared<State> state_;
};

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_SNAPSHOT_H_
