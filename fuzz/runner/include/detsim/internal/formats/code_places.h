// In unmodified code, the site of a decision is a place in machine code, such as "program+0x1a2b",
// and any rebuild moves it. So a replay file also gives each as a function and a position within.

#ifndef DETSIM_INTERNAL_FORMATS_CODE_PLACES_H_
#define DETSIM_INTERNAL_FORMATS_CODE_PLACES_H_

#include <vector>

#include "detsim/internal/replay.pb.h"

namespace detsim::runner {

// Lists the places of the file's deviations, as far as this build has symbols for them.
void AddCodePlaces(proto::ReplayFile& file);

// Moves `deviations`, which are the file's, to where this build has their functions.
void RelocateDeviations(const proto::ReplayFile& file, std::vector<proto::Deviation>& deviations);

bool IsInMachineCode(const proto::Deviation& deviation);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_CODE_PLACES_H_
