// The library's one use of rapidcheck's `detail`: what RC_ASSERT throws has no public name.

#include "decide/rapidcheck_failure.h"

#include <rapidcheck/detail/Results.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace detsim::internal {

std::optional<Failure> ExplainRapidcheckFailure() {
  using rc::detail::CaseResult;
  try {
    throw;
  } catch (const CaseResult& result) {
    // The description reads "file:line:\nRC_ASSERT(a == b)\n\nExpands to:\n1 == 2".
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(result.description, absl::MaxSplits(":\n", 1));
    Failure failure{
        .invariant = "property",
        .message = absl::StrJoin(absl::StrSplit(parts.second, '\n', absl::SkipEmpty()), " "),
        .place = parts.first};
    if (result.type != CaseResult::Type::Failure) {
      failure.message += " cannot end a simulated run early; use WorkloadGenerator::Require";
    }
    return failure;
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace detsim::internal
