// The `guided` strategy, for long campaigns. It keeps each run that is the first to reach a noted
// state or a sometimes-check in a corpus on disk. Half of its runs follow a kept one that far, and
// leave the rest to the default strategy.
//
// A guided run is a function of its seed and of the corpus entry that it follows. Entries never
// change, so that pair is enough to run it again, recording, in another process.

#ifndef DETSIM_DECIDE_GUIDED_H_
#define DETSIM_DECIDE_GUIDED_H_

#include <filesystem>
#include <memory>

#include "detsim/internal/decide/strategy.h"

namespace detsim::internal {

// It passes over entries that are damaged, or whose workload the scenario does not accept.
std::unique_ptr<Strategy> OpenGuided(const Subject& subject, std::filesystem::path folder);

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_GUIDED_H_
