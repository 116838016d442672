#include "absl/strings/str_join.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/reports/json_writer.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

std::string ScenarioText(const Scenario& scenario, const reports::Style& style) {
  std::string text = style.Paint(reports::Ink::kBold, scenario.name);
  if (!scenario.summary.empty()) text += ": " + scenario.summary;
  std::vector<std::vector<std::string>> variants = {{"VARIANT", "ORIGIN", "BREAKS", ""}};
  for (const Variant& variant : scenario.variants) {
    // The whole list would crowd out the summary. It is in the JSON.
    std::string breaks = variant.breaks.empty() ? "-" : variant.breaks.front();
    if (variant.breaks.size() > 1) breaks += Concat(" +", variant.breaks.size() - 1);
    variants.push_back({variant.name, variant.origin, breaks, variant.summary});
  }
  text += "\n" + reports::Table(variants, "  ");
  if (scenario.parameters.empty()) return text;
  std::vector<std::vector<std::string>> parameters = {{"PARAMETER", "DEFAULT", "RANGE", ""}};
  for (const Parameter& parameter : scenario.parameters) {
    const std::vector<std::string>& choices = parameter.choices;
    parameters.push_back(
        {parameter.name,
         choices.empty() ? Concat(parameter.default_value) : choices.at(parameter.default_value),
         choices.empty() ? Concat(parameter.min, "..", parameter.max) : absl::StrJoin(choices, "|"),
         parameter.summary});
  }
  return text + "\n" + reports::Table(parameters, "  ");
}

void WriteScenario(const Scenario& scenario, reports::JsonWriter& json) {
  json.Key("name").String(scenario.name);
  json.Key("summary").String(scenario.summary);
  json.Key("variants").Array([&] {
    for (const Variant& variant : scenario.variants) {
      json.Object([&] {
        json.Key("name").String(variant.name);
        json.Key("origin").String(variant.origin);
        json.Key("breaks").Strings(variant.breaks);
        json.Key("summary").String(variant.summary);
      });
    }
  });
  json.Key("parameters").Array([&] {
    for (const Parameter& parameter : scenario.parameters) {
      json.Object([&] {
        json.Key("name").String(parameter.name);
        json.Key("default").Number(parameter.default_value);
        json.Key("min").Number(parameter.min);
        json.Key("max").Number(parameter.choices.empty() ? parameter.max
                                                         : std::ssize(parameter.choices) - 1);
        json.Key("choices").Strings(parameter.choices);
        json.Key("summary").String(parameter.summary);
      });
    }
  });
  json.Key("sometimes").Strings(scenario.sometimes);
}

std::string ScenariosJson(const std::vector<const Scenario*>& scenarios) {
  reports::JsonWriter json;
  json.Object([&] {
    json.Key("scenarios").Array([&] {
      for (const Scenario* scenario : scenarios)
        json.Object([&] { WriteScenario(*scenario, json); });
    });
  });
  return std::move(json).Finish();
}

class ListCommand : public Command {
 public:
  Usage Declare() override {
    return {.name = "list",
            .summary = "Show the scenarios, with their variants and parameters",
            .flags = {JsonFlag(json_)},
            .examples = {"list", "list --json"}};
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& /*host*/, Console& console) override {
    const std::vector<const Scenario*> scenarios = internal::RegisteredScenarios();
    console.PrintJson(ScenariosJson(scenarios));
    for (std::size_t i = 0; !json_ && i < scenarios.size(); ++i) {
      console.text() << (i == 0 ? "" : "\n") << ScenarioText(*scenarios[i], console.style());
    }
    return reports::Conclusion::kPassed;
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeListCommand() { return std::make_unique<ListCommand>(); }

}  // namespace detsim::runner
