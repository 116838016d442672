#include "detsim/internal/formats/names.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr std::size_t kLongestName = 100;

std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= b.size(); ++i) {
      const std::size_t replaced = diagonal + (c == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

// Null if none is near enough to have been meant.
const std::string* NearestName(std::string_view name, const std::vector<std::string>& choices) {
  // A name that was cut short, or added to, is nearer than its distance says.
  const auto overlaps = [&](const std::string& choice) {
    return !name.empty() && (choice.find(name) != std::string::npos || name.starts_with(choice));
  };
  const std::string& nearest =
      *std::ranges::min_element(choices, {}, [&](const std::string& choice) {
        return std::pair(!overlaps(choice), EditDistance(name, choice));
      });
  const std::size_t most_edits = (name.size() + 1) / 2;
  return overlaps(nearest) || EditDistance(name, nearest) <= most_edits ? &nearest : nullptr;
}

absl::Status CheckNames(std::string_view kind, const std::vector<std::string>& names) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (name.empty() || name.size() > kLongestName || name.front() == '-' ||
        !std::ranges::all_of(name, is_plain)) {
      return absl::InvalidArgumentError(
          Concat("the ", kind, " name '", name, "' must be 1 to ", kLongestName,
                 " letters, digits and \"-_.\", and not begin with '-'"));
    }
    if (!seen.insert(name).second) {
      return absl::InvalidArgumentError(Concat("the ", kind, " '", name, "' is declared twice"));
    }
  }
  return absl::OkStatus();
}

std::vector<std::string> ScenarioNames(const std::vector<const Scenario*>& scenarios) {
  std::vector<std::string> names;
  names.reserve(scenarios.size());
  for (const Scenario* scenario : scenarios) names.push_back(scenario->name);
  return names;
}

}  // namespace

absl::Status UnknownName(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& choices, std::string_view owner) {
  name = name.substr(0, kLongestName);
  const std::string unknown =
      Concat("unknown ", kind, " '", name, "'", owner.empty() ? "" : " of ", owner);
  if (choices.empty()) return absl::InvalidArgumentError(unknown + "; there are none");
  const std::string* nearest = NearestName(name, choices);
  return absl::InvalidArgumentError(
      Concat(unknown, nearest != nullptr ? Concat("; did you mean '", *nearest, "'?") : ".",
             " The choices are: ", absl::StrJoin(choices, ", ")));
}

absl::StatusOr<const Scenario*> FindScenario(std::string_view name) {
  const std::vector<const Scenario*> scenarios = internal::RegisteredScenarios();
  const auto found = std::ranges::find(scenarios, name, &Scenario::name);
  if (found == scenarios.end()) return UnknownName("scenario", name, ScenarioNames(scenarios));
  return *found;
}

absl::StatusOr<internal::Subject> MakeSubject(const Scenario& scenario, std::string_view variant) {
  if (variant.empty()) variant = scenario.variants.front().name;
  if (std::ranges::find(scenario.variants, variant, &Variant::name) == scenario.variants.end()) {
    return UnknownName("variant", variant, NamesOf(scenario.variants), scenario.name);
  }
  return internal::Subject{&scenario, std::string(variant), internal::DefaultParameters(scenario)};
}

absl::Status SetParameter(internal::Subject& subject, const std::string& name, std::int64_t value) {
  const std::vector<Parameter> declared = internal::SettableParameters(*subject.scenario);
  const auto found = std::ranges::find(declared, name, &Parameter::name);
  if (found == declared.end()) {
    return UnknownName("parameter", name, NamesOf(declared), subject.scenario->name);
  }
  if (value < found->min || value > found->max) {
    return absl::InvalidArgumentError(Concat("the parameter '", name, "' of ",
                                             subject.scenario->name, " must be from ", found->min,
                                             " to ", found->max, ", not ", value));
  }
  Parameters::Values values = subject.parameters.values();
  values[name] = value;
  subject.parameters = Parameters(std::move(values));
  return absl::OkStatus();
}

absl::Status AssignParameter(internal::Subject& subject, std::string_view setting,
                             const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const auto& [name, value] = parts;
  std::int64_t number = 0;
  const bool is_number = absl::SimpleAtoi(value, &number);
  for (const Parameter& parameter : subject.scenario->parameters) {
    if (parameter.name != name || parameter.choices.empty()) continue;
    const auto choice = std::ranges::find(parameter.choices, value);
    if (choice != parameter.choices.end())
      return SetParameter(subject, name, choice - parameter.choices.begin());
    if (!is_number) return UnknownName("choice", value, parameter.choices, name);
  }
  if (is_number) return SetParameter(subject, name, number);
  return absl::InvalidArgumentError(
      Concat(setting, " takes KEY=VALUE with a whole number as the value, not '", text, "'"));
}

absl::Status CheckScenarios(const std::vector<const Scenario*>& scenarios) {
  DETSIM_RETURN_IF_ERROR(CheckNames("scenario", ScenarioNames(scenarios)));
  for (const Scenario* scenario : scenarios) {
    if (scenario->variants.empty() || !scenario->build) {
      return absl::InvalidArgumentError(
          Concat("the scenario '", scenario->name, "' needs a variant and a `build` function"));
    }
    DETSIM_RETURN_IF_ERROR(CheckNames("variant", NamesOf(scenario->variants)));
    DETSIM_RETURN_IF_ERROR(CheckNames("parameter", NamesOf(scenario->parameters)));
    for (const Parameter& parameter : scenario->parameters) {
      DETSIM_RETURN_IF_ERROR(CheckNames("choice", parameter.choices));
      // A printed command gives the number.
      for (const std::string& choice : parameter.choices) {
        if (std::int64_t number = 0; !absl::SimpleAtoi(choice, &number)) continue;
        return absl::InvalidArgumentError(
            Concat("the choice '", choice, "' of ", parameter.name, " must not be a number"));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace detsim::runner
