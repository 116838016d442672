#include "detsim/internal/process/code_coverage.h"

#include <string_view>
#include <vector>

#include "detsim/internal/symbols.h"

namespace detsim::runner {
namespace {

// Each module has its own, hidden from the linker. g++ links __gcov_dump only where it is called,
// and __gcov_exit, a private name, always. The test suite `packaging` fails if these change.
const std::vector<internal::AnyFunction>& CoverageWriters() {
  static const auto& writers = *new auto(internal::FindOwnFunctions([](std::string_view name) {
    return name == "__gcov_dump" || name == "__gcov_exit" || name == "__llvm_profile_write_file";
  }));
  return writers;
}

}  // namespace

bool MeasuresCodeCoverage() { return !CoverageWriters().empty(); }

void WriteCodeCoverage() {
  for (const internal::AnyFunction write : CoverageWriters()) write();
}

}  // namespace detsim::runner
