// Lets a child write its counts for gcov or llvm-cov. Their own exit handlers never run in it,
// since the handlers beside them belong to the parent.

#ifndef DETSIM_INTERNAL_PROCESS_CODE_COVERAGE_H_
#define DETSIM_INTERNAL_PROCESS_CODE_COVERAGE_H_

namespace detsim::runner {

// Whether the program, or a library of its own, is built for coverage. Call it first in the parent.
bool MeasuresCodeCoverage();

void WriteCodeCoverage();

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_CODE_COVERAGE_H_
