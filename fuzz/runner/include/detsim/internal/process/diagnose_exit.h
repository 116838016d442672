// Turns the death of a process into the failure of the run that it held.

#ifndef DETSIM_INTERNAL_PROCESS_DIAGNOSE_EXIT_H_
#define DETSIM_INTERNAL_PROCESS_DIAGNOSE_EXIT_H_

#include <string>

#include "detsim/internal/process/crash_record.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/process/run_result.h"
#include "detsim/internal/result.pb.h"

namespace detsim::runner {

// `status` is from waitpid. The process must have been a fork of this one, which is what makes
// its addresses meaningful here.
RunResult DiagnoseExit(const CrashRecord& crash, int status, std::string output,
                       const Limits& limits);

// Whether the failure depends on the machine's memory or on another process, and so need not
// repeat at the same step, or at all.
bool DependsOnMachine(const proto::Failure& failure);

// Whether each run that fails like this takes seconds.
bool IsSlowToFail(const proto::Failure& failure);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_DIAGNOSE_EXIT_H_
