// Explanations as people read them. Each function that ends in Text gives whole lines.

#ifndef DETSIM_REPORTS_EXPLANATION_TEXT_H_
#define DETSIM_REPORTS_EXPLANATION_TEXT_H_

#include <string>
#include <vector>

#include "detsim/internal/explanation.pb.h"
#include "detsim/reports/format.h"

namespace detsim::reports {

std::string ExplanationText(const proto::Explanation& explanation, const Style& style);
// The few differences that bear most on the failure, for one cause.
std::string BriefExplanationText(const proto::Explanation& explanation, const Style& style);

// "only here", "other order".
const char* DifferenceWords(proto::Difference::Kind kind);
// "Deviation at 0.165s  dropped ..."
std::string CauseHeading(const proto::Cause& cause);
// "Without it the run passes."
std::string TwinWords(const proto::Cause& cause);

// The cause whose twin is closest to the failing run. Null if none has a difference.
const proto::Cause* ClearestCause(const proto::Explanation& explanation);

// The first moment from which every run failed, as at all later ones. Null if none was tried.
const proto::Chance* InevitableFrom(const proto::Explanation& explanation);
// Sentences about that, and about the step at which the chance rose most.
std::vector<std::string> InevitabilityWords(const proto::Explanation& explanation);

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_EXPLANATION_TEXT_H_
