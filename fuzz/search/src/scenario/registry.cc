#include "detsim/internal/scenario/registry.h"

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <utility>

namespace detsim {
namespace {

std::deque<Scenario>& ScenarioStore() {
  static auto& scenarios = *new std::deque<Scenario>;
  return scenarios;
}

bool DeclaresParameter(const Scenario& scenario, const std::string& name) {
  return std::ranges::find(scenario.parameters, name, &Parameter::name) !=
         scenario.parameters.end();
}

}  // namespace

RegisterScenario::RegisterScenario(Scenario scenario) {
  ScenarioStore().push_back(std::move(scenario));
}

std::int64_t Parameters::Get(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) {
    throw std::logic_error(Concat("the scenario declares no parameter '", name, "'"));
  }
  return found->second;
}

namespace internal {

std::vector<const Scenario*> RegisteredScenarios() {
  std::vector<const Scenario*> sorted;
  for (const Scenario& scenario : ScenarioStore()) sorted.push_back(&scenario);
  std::ranges::sort(sorted, {}, &Scenario::name);
  return sorted;
}

Parameters DefaultParameters(const Scenario& scenario) {
  Parameters::Values values;
  for (const Parameter& parameter : scenario.parameters) {
    values[parameter.name] = parameter.default_value;
  }
  return Parameters(std::move(values));
}

std::vector<Parameter> SettableParameters(const Scenario& scenario) {
  std::vector<Parameter> settable = scenario.parameters;
  for (Parameter& parameter : settable) {
    if (parameter.choices.empty()) continue;
    parameter.min = 0;
    parameter.max = std::ssize(parameter.choices) - 1;
  }
  for (const auto& [name, max] : LayerSettings()) {
    if (!DeclaresParameter(scenario, name)) settable.push_back({.name = name, .max = max});
  }
  return settable;
}

LayerValues LayerValuesOf(const Scenario& scenario, const Parameters& parameters) {
  LayerValues values;
  if (LayerSettings().empty()) return values;
  for (const auto& [name, value] : parameters.values()) {
    if (!DeclaresParameter(scenario, name)) values.emplace_back(name, value);
  }
  return values;
}

}  // namespace internal
}  // namespace detsim
