// Finds scenarios, variants and parameters by the names that users give.

#ifndef DETSIM_INTERNAL_FORMATS_NAMES_H_
#define DETSIM_INTERNAL_FORMATS_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"

namespace detsim::runner {

// "unknown variant 'fxed' of demo; did you mean 'fixed'? The choices are: ..."
absl::Status UnknownName(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& choices, std::string_view owner = "");

template <class Named>
std::vector<std::string> NamesOf(const std::vector<Named>& things) {
  std::vector<std::string> names;
  names.reserve(things.size());
  for (const Named& thing : things) names.push_back(thing.name);
  return names;
}

absl::StatusOr<const Scenario*> FindScenario(std::string_view name);

// An empty `variant` is the default one. Parameters have their defaults.
absl::StatusOr<internal::Subject> MakeSubject(const Scenario& scenario, std::string_view variant);

absl::Status SetParameter(internal::Subject& subject, const std::string& name, std::int64_t value);
// From "NAME=NUMBER" or "NAME=CHOICE", which the user gave to `setting`.
absl::Status AssignParameter(internal::Subject& subject, std::string_view setting,
                             const std::string& text);

// Names become parts of file names and commands, so they must be plain and distinct.
absl::Status CheckScenarios(const std::vector<const Scenario*>& scenarios);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_NAMES_H_
