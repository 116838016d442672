#include <cerrno>
#include <utility>

#include "detsim/internal/formats/names.h"
#include "detsim/internal/layer_settings.h"
#include "detsim/internal/test/run_test.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "detsim/sweep.h"
#include "detsim/text.h"

namespace detsim {
namespace {

absl::StatusOr<Report> SweepOrError(const Scenario& scenario, std::string_view variant) {
  DETSIM_RETURN_IF_ERROR(runner::CheckScenarios({&scenario}));
  DETSIM_ASSIGN_OR_RETURN(internal::Subject subject, runner::MakeSubject(scenario, variant));
  Report report = {.passed = true};
  const runner::TestOptions options = {
      .style = {.program = program_invocation_name,
                .test = scenario.name,
                .test_flag = "",
                .has_posix_layer = !internal::LayerSettings().empty()},
      .report = [&](const proto::Sweep& sweep, const std::string& text) {
        report.passed = report.passed && reports::Conclude(sweep) == reports::Conclusion::kPassed;
        report.text += text;
      }};
  DETSIM_ASSIGN_OR_RETURN(const bool ran, runner::RunTest(std::move(subject), options));
  if (!ran) report.text = Concat("DETSIM_REPLAY has no file of ", scenario.name, "\n");
  return report;
}

}  // namespace

Report Sweep(const Scenario& scenario, std::string_view variant) {
  const absl::StatusOr<Report> report = SweepOrError(scenario, variant);
  if (report.ok()) return *report;
  return {.text =
              Concat("error: ", reports::OneLine(std::string(report.status().message())), "\n")};
}

}  // namespace detsim
