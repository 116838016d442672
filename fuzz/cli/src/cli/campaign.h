// Several sweeps, one after another, whose results are kept on disk as they go.

#ifndef DETSIM_CLI_CAMPAIGN_H_
#define DETSIM_CLI_CAMPAIGN_H_

#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/host.h"
#include "detsim/internal/sweep/sweep.h"

namespace detsim::runner {

struct Campaign {
  // Whether to go on from unfinished results of the same build and settings in the folder.
  bool resumes = false;
  SweepOptions options;
  proto::Results results;                   // With the settings of each sweep.
  std::vector<internal::Subject> subjects;  // One for each sweep.
  std::optional<std::string> junit;
};

// Prints each bug as it is found, and each sweep as it ends.
reports::Conclusion RunCampaign(Campaign campaign, const Host& host, Console& console);

}  // namespace detsim::runner

#endif  // DETSIM_CLI_CAMPAIGN_H_
