#include "detsim/internal/sweep/expectation.h"

#include <algorithm>
#include <set>

#include "detsim/reports/summary.h"

namespace detsim::runner {
namespace {

std::vector<std::string> UnreachedDeclaredChecks(const Scenario& scenario, const Variant& variant,
                                                 const proto::Sweep& sweep) {
  if (!variant.breaks.empty() || variant.name != scenario.variants.front().name) return {};
  std::vector<std::string> names = reports::NeverReached(sweep.tally());
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::find(scenario.sometimes, name) == scenario.sometimes.end();
  });
  return names;
}

}  // namespace

void SweepForExpectation(const internal::Subject& subject, const Variant& variant,
                         SweepOptions options, proto::Sweep& sweep) {
  options.out.clear();
  if (!variant.breaks.empty()) {
    options.ends_search = [&](const proto::Failure& failure) {
      return failure.invariant() == variant.breaks.front();
    };
    RunSweep(subject, options, sweep);
    return;
  }
  proto::SweepSettings& settings = *sweep.mutable_settings();
  const std::uint64_t span = settings.last_seed() - settings.first_seed();
  for (std::uint64_t taken = std::min(span, kShortSweep - 1);;
       taken += std::min(span - taken, kShortSweep)) {
    settings.set_last_seed(settings.first_seed() + taken);
    sweep.set_searched(false);
    RunSweep(subject, options, sweep);
    if (taken == span || reports::Conclude(sweep) != reports::Conclusion::kPassed ||
        UnreachedDeclaredChecks(*subject.scenario, variant, sweep).empty()) {
      return;
    }
  }
}

Expectation JudgeExpectation(const Scenario& scenario, const Variant& variant,
                             const proto::Sweep& sweep) {
  Expectation expectation;
  std::set<std::string> others;
  for (const proto::Finding& finding : sweep.findings()) {
    const std::string& invariant = finding.failure().invariant();
    const auto listed = std::ranges::find(variant.breaks, invariant);
    if (listed == variant.breaks.end()) expectation.unlisted.push_back(&finding);
    if (listed != variant.breaks.end() && listed == variant.breaks.begin()) {
      if (finding.note().empty() && !sweep.has_divergence()) expectation.caught = &finding;
    } else {
      others.insert(invariant);
    }
  }
  expectation.others = {others.begin(), others.end()};
  expectation.missed = !variant.breaks.empty() && expectation.caught == nullptr;
  // A sweep that a failure cut short says nothing about coverage.
  if (sweep.findings().empty()) {
    expectation.unreached = UnreachedDeclaredChecks(scenario, variant, sweep);
  }
  return expectation;
}

}  // namespace detsim::runner
