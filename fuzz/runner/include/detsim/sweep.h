// A search from within any test framework. Link detsim::runner.
//
//   const detsim::Report report = detsim::Sweep({.name = "counter", .build = BuildCounter});
//   if (!report.passed) FAIL(report.text);

#ifndef DETSIM_SWEEP_H_
#define DETSIM_SWEEP_H_

#include <string>
#include <string_view>

#include "detsim/scenario.h"

namespace detsim {

struct Report {
  bool passed = false;
  std::string text;  // The failure with its replay command, or the error, and the summary.
};

// Searches seeds in forked workers, and records, shrinks and explains the first failure. It obeys
// the environment variables in docs/guide/googletest.md. An empty `variant` is the default one. No
// other thread may be running.
[[nodiscard]] Report Sweep(const Scenario& scenario, std::string_view variant = "");

}  // namespace detsim

#endif  // DETSIM_SWEEP_H_
