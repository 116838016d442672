// Turns the death of a process into the failure of the run that it held.

#ifndef DETSIM_PROCESS_AUTOPSY_H_
#define DETSIM_PROCESS_AUTOPSY_H_

#include <string_view>

#include "detsim/internal/result.pb.h"
#include "process/ending.h"
#include "process/last_words.h"
#include "process/limits.h"

namespace detsim::runner {

// `status` is from waitpid. The process must have been a fork of this one, which is what makes
// its addresses meaningful here.
Ending Autopsy(const LastWords& words, int status, std::string_view output, const Limits& limits);

// Whether the failure depends on the machine's memory or on another process, and so need not
// repeat at the same step, or at all.
bool DependsOnMachine(const proto::Failure& failure);

// Whether each run that fails like this takes seconds.
bool IsSlowToFail(const proto::Failure& failure);

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_AUTOPSY_H_
