// What a user of libraft can do about its known bugs. docs/unmodified/libraft.md describes each.

#ifndef DETSIM_SCENARIOS_LIBS_RAFT_WORKAROUNDS_H_
#define DETSIM_SCENARIOS_LIBS_RAFT_WORKAROUNDS_H_

#include <string>

struct raft_io;

namespace detsim::raft_scenario {

struct Workarounds {
  bool redo_bootstrap = true;
  bool finish_truncation = true;
  bool remove_zeroed_metadata = true;
  bool skip_applied_entries = true;
  bool refuse_unaddressed = true;
  bool acknowledge_only_matches = true;
};

// Makes the directory, or mends what a crash has left in it. Call it before libraft sees it.
void PrepareDirectory(const std::string& directory, const Workarounds& workarounds);

// Has a server mend the messages that it sends and receives. Call it before raft_start.
void FilterMessages(raft_io& io, const Workarounds& workarounds);

}  // namespace detsim::raft_scenario

#endif  // DETSIM_SCENARIOS_LIBS_RAFT_WORKAROUNDS_H_
