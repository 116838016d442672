// Results as people read them. Each function that ends in Text gives whole lines.

#ifndef DETSIM_REPORTS_TEXT_H_
#define DETSIM_REPORTS_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "detsim/internal/result.pb.h"
#include "detsim/reports/format.h"
#include "detsim/reports/summary.h"

namespace detsim::reports {

// "PASS", "FAILED" and so on, in its color.
std::string DescribeConclusion(Conclusion conclusion, const Style& style);

// What is printed at once, while the sweep goes on.
std::string FoundText(const proto::Sweep& sweep, const proto::Finding& finding, const Style& style);
std::string FindingText(const proto::Sweep& sweep, const proto::Finding& finding,
                        const Style& style);
std::string DivergenceText(const proto::Sweep& sweep, const Style& style);

// Why the sweep has no verdict: its errors, and its nondeterminism.
std::vector<std::string> ProblemsOf(const proto::Sweep& sweep);

// The findings and then the summary, of a sweep or of a replay.
std::string SweepText(const proto::Sweep& sweep, const Style& style);

// The command that runs one seed of a sweep again.
std::string SeedCommand(const proto::SweepSettings& settings, std::uint64_t seed,
                        const Style& style);

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_TEXT_H_
