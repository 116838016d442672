// Fills in the results from recordings.

#ifndef DETSIM_REPLAY_FINDING_H_
#define DETSIM_REPLAY_FINDING_H_

#include <string>

#include "absl/status/status.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/result.pb.h"
#include "replay/record.h"

namespace detsim::runner {

// How many operations or deviations the results list. The replay file has them all.
inline constexpr int kMostListed = 20;

// Settings that name the subject, and nothing else.
proto::SweepSettings SettingsOf(const internal::Subject& subject);

// Makes `finding` describe this failing run, in the system's own words.
void DescribeRun(const internal::Subject& subject, const Recording& recording,
                 proto::Finding& finding);

// The same, once the run is written to `path`. Otherwise the finding's note says why it is not.
absl::Status SaveRun(const std::string& path, const internal::Subject& subject,
                     const Recording& recording, proto::Finding& finding);

// Adds `status` to the sweep's errors, unless it is OK, an interrupt or there already.
void NoteError(const absl::Status& status, proto::Sweep& sweep);

}  // namespace detsim::runner

#endif  // DETSIM_REPLAY_FINDING_H_
