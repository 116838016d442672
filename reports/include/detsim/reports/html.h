// Self-contained web pages. The script in reports/page/ draws them from the data written here.

#ifndef DETSIM_REPORTS_HTML_H_
#define DETSIM_REPORTS_HTML_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "detsim/internal/result.pb.h"
#include "detsim/reports/excerpt.h"
#include "detsim/reports/format.h"

namespace detsim::reports {

inline constexpr ExcerptSize kLargestPage = {.events = 200'000, .bytes = 64 << 20};

// Gives the text of the source file of a "file:line", or nothing if it cannot.
using SourceReader = absl::FunctionRef<std::string(const std::string& place)>;

// `replayed` is the result of a replay file, and `excerpt` holds its events.
std::string RunPage(const proto::Sweep& replayed, const Excerpt& excerpt, const Style& style,
                    SourceReader read_source);

// Its links to the findings' pages lead from `path`, where it is to be kept.
std::string ResultsPage(const proto::Results& results, const Style& style, const std::string& path);

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_HTML_H_
