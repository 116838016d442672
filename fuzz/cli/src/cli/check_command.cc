#include <algorithm>
#include <deque>
#include <functional>

#include "absl/strings/str_join.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/sweep/expectation.h"
#include "detsim/reports/json_writer.h"
#include "detsim/reports/text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

using reports::Conclusion;
using reports::Ink;

constexpr char kDefaultCheckSeeds[] = "1..20000";

struct CheckedVariant {
  // Whether the sweep came to a verdict on the variant.
  bool judged() const {
    const Conclusion conclusion = reports::Conclude(sweep);
    return sweep.searched() &&
           (conclusion == Conclusion::kPassed || conclusion == Conclusion::kFailed);
  }
  bool holds() const { return judged() && expectation.holds(); }

  const Variant* variant = nullptr;
  proto::Sweep sweep;
  Expectation expectation;  // Points into `sweep`.
};

const char* DescribeCheckResult(const CheckedVariant& checked) {
  if (!checked.judged()) return "NO VERDICT";
  if (checked.expectation.missed) return "MISSED";
  if (!checked.expectation.unlisted.empty()) return "UNEXPECTED";
  if (!checked.expectation.unreached.empty()) return "UNREACHED";
  return checked.variant->breaks.empty() ? "passes" : "caught";
}

// Prints a scenario's rows as they come.
class CheckTable {
 public:
  CheckTable(const Scenario& scenario, Console& console) : console_(console) {
    for (const Variant& variant : scenario.variants) {
      variant_width_ = std::max(variant_width_, variant.name.size());
      invariant_width_ = std::max(invariant_width_, reports::Width(Defining(variant)));
    }
    console.text() << console.style().Paint(Ink::kBold, scenario.name) << "\n";
    PrintRow("VARIANT", "BREAKS", "RESULT", Ink::kPlain, "RUNS", "ALSO MET");
  }

  void Add(const CheckedVariant& checked) {
    PrintRow(checked.variant->name, Defining(*checked.variant), DescribeCheckResult(checked),
             checked.holds() ? Ink::kGreen : Ink::kRed,
             reports::WithCommas(checked.sweep.tally().runs()),
             reports::OneLine(absl::StrJoin(checked.expectation.others, ", ")));
  }

 private:
  static std::string Defining(const Variant& variant) {
    return variant.breaks.empty() ? "-" : variant.breaks.front();
  }

  void PrintRow(std::string_view variant, std::string_view invariant, std::string_view result,
                Ink ink, std::string_view runs, std::string_view others) {
    console_.text() << Concat("  ", reports::PadRight(variant, variant_width_ + 2),
                              reports::PadRight(invariant, invariant_width_ + 2),
                              console_.style().Paint(ink, reports::PadRight(result, 10)),
                              reports::PadLeft(runs, 8), others.empty() ? "" : "  ", others, "\n")
                    << std::flush;
  }

  Console& console_;
  std::size_t variant_width_ = 7;
  std::size_t invariant_width_ = 6;
};

// Why an expectation does not hold, and what to run next.
std::string CheckComplaints(const CheckedVariant& checked, const reports::Style& style) {
  const proto::Sweep& sweep = checked.sweep;
  const std::string name = reports::SweepName(sweep.settings());
  const std::string runs = reports::Counted(sweep.tally().runs(), "run");
  std::string text;
  for (const std::string& error : sweep.errors()) {
    text += Concat(name, ": ", reports::OneLine(error), "\n");
  }
  if (sweep.has_divergence()) text += reports::DivergenceText(sweep, style);
  for (const proto::Finding* finding : checked.expectation.unlisted) {
    text += Concat(name, " breaks an invariant that it does not list:\n",
                   reports::FindingText(sweep, *finding, style));
  }
  if (!checked.judged()) return text;
  if (checked.expectation.missed) {
    text += Concat(name, " did not break ", checked.variant->breaks.front(), " in ", runs,
                   sweep.tally().failed() > 0 && checked.expectation.others.empty()
                       ? " in a way that replays"
                       : "",
                   ".\n");
  }
  if (!checked.expectation.unreached.empty()) {
    text += Concat(name, " never reached, in ", runs, ": ",
                   reports::OneLine(absl::StrJoin(checked.expectation.unreached, ", ")), "\n");
  }
  return text;
}

std::string CheckJson(const std::deque<CheckedVariant>& all, Conclusion conclusion) {
  reports::JsonWriter json;
  const auto write = [&](const CheckedVariant& checked) {
    json.Key("scenario").String(checked.sweep.settings().scenario());
    json.Key("variant").String(checked.variant->name);
    json.Key("holds").Bool(checked.holds());
    json.Key("runs").Number(checked.sweep.tally().runs());
    json.Key("caught").Bool(checked.expectation.caught != nullptr);
    json.Key("also_met").Strings(checked.expectation.others);
    json.Key("never_reached").Strings(checked.expectation.unreached);
  };
  json.Object([&] {
    json.Key("result").String(reports::ConclusionName(conclusion));
    json.Key("problems").Array([&] {
      for (const CheckedVariant& checked : all) {
        for (const std::string& problem : reports::ProblemsOf(checked.sweep)) json.String(problem);
      }
    });
    json.Key("variants").Array([&] {
      for (const CheckedVariant& checked : all) json.Object([&] { write(checked); });
    });
  });
  return std::move(json).Finish();
}

Conclusion ConclusionOfCheck(const std::deque<CheckedVariant>& all) {
  if (Interrupted()) return Conclusion::kInterrupted;
  for (const Conclusion worst : {Conclusion::kError, Conclusion::kNoVerdict}) {
    for (const CheckedVariant& checked : all) {
      if (reports::Conclude(checked.sweep) == worst) return worst;
    }
  }
  return std::ranges::all_of(all, &CheckedVariant::holds) ? Conclusion::kPassed
                                                          : Conclusion::kFailed;
}

Conclusion ConcludeCheck(const std::deque<CheckedVariant>& all, Console& console) {
  for (const CheckedVariant& checked : all) {
    const std::string complaints = CheckComplaints(checked, console.style());
    if (!complaints.empty()) console.text() << complaints << "\n";
  }
  const auto held = static_cast<std::size_t>(std::ranges::count_if(all, &CheckedVariant::holds));
  const Conclusion conclusion = ConclusionOfCheck(all);
  console.text() << Concat(reports::DescribeConclusion(conclusion, console.style()), " ", held,
                           " of ", reports::Counted(all.size(), "variant"), " behaved as listed\n");
  console.PrintJson(CheckJson(all, conclusion));
  return conclusion;
}

class CheckCommand : public Command {
 public:
  Usage Declare() override {
    return {
        .name = "check",
        .summary = "Check that every faulty variant is caught, and that the others pass",
        .flags = {{"SCENARIO", "", "The scenarios to check (default: all)", &names_},
                  {"--seeds", "A..B",
                   Concat("The most seeds to give a variant (default: ", kDefaultCheckSeeds, ")"),
                   &seeds_},
                  StrategyFlag(strategy_),
                  JobsFlag(jobs_),
                  JsonFlag(json_),
                  limits_.HangFlag(),
                  limits_.MemoryFlag()},
        .examples = {"check", "check SCENARIO --seeds 100001..120000"}};
  }

  absl::StatusOr<Conclusion> Run(const Host& host, Console& console) override {
    DETSIM_ASSIGN_OR_RETURN(const auto scenarios, SelectScenarios(names_));
    DETSIM_ASSIGN_OR_RETURN(const SeedRange seeds,
                            ParseSeedRange(seeds_.value_or(kDefaultCheckSeeds)));
    DETSIM_ASSIGN_OR_RETURN(const std::string strategy, ParseStrategy("--strategy", strategy_));
    SweepOptions options;
    DETSIM_ASSIGN_OR_RETURN(options.jobs, ParseJobs(jobs_));
    DETSIM_ASSIGN_OR_RETURN(options.limits, limits_.Parse(host));

    std::deque<CheckedVariant> all;
    options.on_progress = [&](std::uint64_t total) { console.ShowSweep(all.back().sweep, total); };
    options.on_warning = std::bind_front(&Console::Warn, &console);
    options.reexecute = [&] { host.Restart(); };
    for (const Scenario* scenario : scenarios) {
      if (Interrupted()) break;
      CheckTable table(*scenario, console);
      for (const Variant& variant : scenario->variants) {
        if (Interrupted()) break;
        DETSIM_ASSIGN_OR_RETURN(const internal::Subject subject,
                                MakeSubject(*scenario, variant.name));
        CheckedVariant& checked = all.emplace_back(CheckedVariant{&variant, NewSweep(subject)});
        proto::SweepSettings& settings = *checked.sweep.mutable_settings();
        settings.set_first_seed(seeds.first);
        settings.set_last_seed(seeds.last);
        settings.set_strategy(strategy);
        SweepForExpectation(subject, variant, options, checked.sweep);
        checked.expectation = JudgeExpectation(*scenario, variant, checked.sweep);
        table.Add(checked);
        // Printed commands need not spell out the defaults.
        settings.clear_parameters();
        if (!strategy_) settings.clear_strategy();
      }
      console.text() << "\n";
    }
    return ConcludeCheck(all, console);
  }

 private:
  std::vector<std::string> names_;
  Argument seeds_;
  Argument strategy_;
  Argument jobs_;
  bool json_ = false;
  LimitFlags limits_;
};

}  // namespace

std::unique_ptr<Command> MakeCheckCommand() { return std::make_unique<CheckCommand>(); }

}  // namespace detsim::runner
