// Writes the web pages of replay files.

#ifndef DETSIM_INTERNAL_RECORD_PAGE_H_
#define DETSIM_INTERNAL_RECORD_PAGE_H_

#include <string>

#include "absl/status/status.h"
#include "detsim/internal/formats/replay_file.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/result.pb.h"
#include "detsim/reports/excerpt.h"
#include "detsim/reports/format.h"

namespace detsim::runner {

reports::Excerpt NewPageExcerpt(const internal::Subject& subject);

// `replayed` and `excerpt` are as in reports::RunPage. Source lines are quoted from the paths that
// the compiler saw: a program's from the folder where it was built, any other from the current one.
absl::Status WriteRunPage(const std::string& path, const proto::Sweep& replayed,
                          const reports::Excerpt& excerpt, const reports::Style& style);

// Runs the finding's replay, to write a page beside its file. If the run does not repeat, that is
// the sweep's divergence.
absl::Status WriteFindingPage(const Replay& replay, const Limits& limits,
                              const reports::Style& style, proto::Finding& finding,
                              proto::Sweep& sweep);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_PAGE_H_
