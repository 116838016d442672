// Writes the web pages of replay files.

#ifndef DETSIM_REPLAY_PAGE_H_
#define DETSIM_REPLAY_PAGE_H_

#include <string>

#include "absl/status/status.h"
#include "detsim/internal/result.pb.h"
#include "detsim/reports/excerpt.h"
#include "detsim/reports/wording.h"
#include "detsim/scenario.h"
#include "process/limits.h"

namespace detsim::runner {

// "a/b.replay" gives "a/b.html".
std::string PagePathOf(const std::string& replay_path);

// `replayed` and `excerpt` are as in reports::RunPage. Source lines are quoted from the files that
// can be found from the current folder.
absl::Status WriteRunPage(const std::string& path, const proto::Sweep& replayed,
                          const reports::Excerpt& excerpt, const reports::Style& style);

// Runs the replay file of each finding again, to write a page beside it. Errors go into `sweep`.
void WriteFindingPages(const Scenario& scenario, const Limits& limits, const reports::Style& style,
                       proto::Sweep& sweep);

}  // namespace detsim::runner

#endif  // DETSIM_REPLAY_PAGE_H_
