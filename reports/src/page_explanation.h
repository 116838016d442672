#ifndef DETSIM_REPORTS_PAGE_EXPLANATION_H_
#define DETSIM_REPORTS_PAGE_EXPLANATION_H_

#include "detsim/internal/explanation.pb.h"
#include "detsim/reports/json_writer.h"

namespace detsim::reports {

// The members of an Explanation, as page/data.js describes it.
void WritePageExplanation(const proto::Explanation& explanation, JsonWriter& json);

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_PAGE_EXPLANATION_H_
