// Sets the trace of a failing run beside that of a twin, and picks the few differences that lead to
// the failure. It is a pure function of the two traces, and knows no system.

#ifndef DETSIM_INTERNAL_EXPLAIN_COMPARE_H_
#define DETSIM_INTERNAL_EXPLAIN_COMPARE_H_

#include <cstddef>
#include <span>

#include "detsim/internal/explanation.pb.h"
#include "detsim/internal/trace.pb.h"

namespace detsim::internal {

inline constexpr std::size_t kMaxDifferences = 12;

struct CompareOptions {
  bool times_matter = false;   // The twin's clocks differ, so other times are other values.
  bool order_matters = false;  // The twin differs in the order of tasks, and so of their locks.
  bool twin_is_cut = false;    // Its events stop before its end.
  bool here_is_cut = false;    // Those of the failing run do, and only its FAILURE follows.
};

// Fills in the cause's differences and rows. With no events of a twin, it picks what leads up to
// the failure.
void CompareRuns(std::span<const proto::Event> here, std::span<const proto::Event> twin,
                 const CompareOptions& options, proto::Cause& cause);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_EXPLAIN_COMPARE_H_
