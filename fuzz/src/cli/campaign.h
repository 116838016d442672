// Several sweeps, one after another, whose results are kept on disk as they go.

#ifndef DETSIM_CLI_CAMPAIGN_H_
#define DETSIM_CLI_CAMPAIGN_H_

#include <vector>

#include "cli/console.h"
#include "detsim/scenario.h"
#include "sweep/sweep.h"

namespace detsim::runner {

struct Campaign {
  // Whether to go on from unfinished results of the same build and settings in the folder.
  bool resumes = false;
  SweepOptions options;
  proto::Results results;                  // With the settings of each sweep.
  std::vector<const Scenario*> scenarios;  // One for each sweep.
};

// Prints each sweep as it ends.
void RunCampaign(Campaign& campaign, Console& console);

}  // namespace detsim::runner

#endif  // DETSIM_CLI_CAMPAIGN_H_
