#include "detsim/reports/text.h"

#include <algorithm>
#include <chrono>
#include <span>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "detsim/reports/explanation_text.h"
#include "detsim/reports/trace_text.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

constexpr std::size_t kOutputLinesShown = 60;

std::string IndentedList(const auto& items, std::uint64_t total = 0) {
  std::string text;
  for (const std::string& item : items) text += Concat("    ", OneLine(item), "\n");
  const auto shown = static_cast<std::uint64_t>(items.size());
  if (total > shown) text += Concat("    and ", WithCommas(total - shown), " more\n");
  return text;
}

std::string DeviationList(const auto& deviations, std::uint64_t total) {
  std::size_t width = 0;
  for (const auto& each : deviations) width = std::max(width, Timestamp(each.time_ns()).size());
  std::vector<std::string> items;
  for (const proto::Deviation& each : deviations) {
    const std::string text = !each.description().empty()
                                 ? each.description()
                                 : Concat(proto::Deviation::Kind_Name(each.kind()), " at ",
                                          each.task(), "/", each.site());
    items.push_back(Concat(PadLeft(Timestamp(each.time_ns()), width), "  ", text));
  }
  return IndentedList(items, total);
}

std::string FailureLines(const proto::Finding& finding, const Style& style) {
  const proto::Failure& failure = finding.failure();
  const std::vector<std::string> lines = Lines(failure.message());
  std::string text = "  " + style.Paint(Ink::kBold, OneLine(failure.invariant()));
  if (!lines.empty()) text += ": " + lines.front();
  if (!failure.place().empty()) text += Concat("   (", OneLine(failure.place()), ")");
  text += "\n";
  for (std::size_t i = 1; i < lines.size(); ++i) text += Concat("    ", lines[i], "\n");

  std::vector<std::string> where;
  if (finding.steps() != 0) {
    where.push_back(Concat(Timestamp(failure.time_ns()), ", step ", finding.steps()));
  }
  if (!failure.node().empty()) where.push_back("node " + OneLine(failure.node()));
  if (!failure.task().empty()) where.push_back("task " + OneLine(failure.task()));
  if (!where.empty()) text += Concat("  At ", absl::StrJoin(where, ", "), "\n");

  if (!failure.backtrace().empty()) text += "  Backtrace:\n" + IndentedList(failure.backtrace());
  return text;
}

std::string OutputLines(const std::string& output) {
  std::vector<std::string> lines = Lines(output);
  if (lines.empty()) return "";
  // A sanitizer's report is shown whole, but for its map of shadow memory.
  const auto report = std::ranges::find_if(lines, [](const std::string& line) {
    return absl::StrContains(line, "ERROR: AddressSanitizer");
  });
  if (report != lines.end()) {
    const auto summary = std::find_if(
        report, lines.end(), [](const std::string& line) { return line.starts_with("SUMMARY: "); });
    return "  The sanitizer says:\n" + IndentedList(std::span(report, summary));
  }
  if (lines.size() <= kOutputLinesShown) return "  Output:\n" + IndentedList(lines);
  return "  End of the output:\n" + IndentedList(std::span(lines).last(kOutputLinesShown));
}

// "Shrunk from 214 deviations to 1:" or "3 deviations:".
std::string ListHeading(std::string_view noun, std::uint64_t original, std::uint64_t count) {
  const char* end = count == 0 ? "\n" : ":\n";
  if (original <= count) return Concat("  ", Counted(count, noun), end);
  return Concat("  Shrunk from ", Counted(original, noun), " to ", WithCommas(count), end);
}

std::string PlanLines(const proto::Finding& finding) {
  std::string text;
  if (!finding.setup().empty()) text += Concat("  Setup: ", OneLine(finding.setup()), "\n");
  if (finding.original_operation_count() + finding.operation_count() != 0) {
    text += ListHeading("operation", finding.original_operation_count(), finding.operation_count());
    text += IndentedList(finding.operations(), finding.operation_count());
  }
  text += ListHeading("deviation", finding.original_deviation_count(), finding.deviation_count());
  text += DeviationList(finding.deviations(), finding.deviation_count());
  if (finding.scripted_fault_count() != 0) {
    text += "  The test's own faults:\n" +
            DeviationList(finding.scripted_faults(), finding.scripted_fault_count());
  }
  if (finding.shrinking() == proto::Finding::SHRUNK && !finding.noise().empty()) {
    text += Concat("  It also needs this seed's noise in: ",
                   OneLine(absl::StrJoin(finding.noise(), ", ")), "\n");
  }
  return text;
}

std::string NextStepLines(const proto::Sweep& sweep, const proto::Finding& finding,
                          const Style& style) {
  if (finding.replay_file().empty()) {
    if (sweep.has_replay()) return "";
    return Concat("  Rerun:   ", SeedCommand(sweep.settings(), finding.seed(), style), "\n");
  }
  const bool overridden = sweep.replay().other_variant() && sweep.replay().nearby_runs() == 0;
  std::string text = Concat(
      "  Replay:  ",
      style.TraceCommand(finding.replay_file(), overridden ? sweep.settings().variant() : ""),
      "\n");
  if (!finding.explanation().causes().empty() && finding.shrinking() == proto::Finding::SHRUNK &&
      style.test.empty()) {
    text += Concat("  Explain: ", ShellWord(style.program), " explain ",
                   ShellWord(finding.replay_file()), "\n");
  }
  if (finding.shrinking() == proto::Finding::PARTLY_SHRUNK) {
    text += Concat("  Shrink further:  ", ShellWord(style.program), " shrink ",
                   PathWord(finding.replay_file()), "\n");
  }
  if (!finding.report_file().empty()) {
    text += Concat("  Report:  ", OneLine(finding.report_file()), "\n");
  }
  return text;
}

std::string SideBySide(const proto::Divergence& divergence) {
  std::vector<std::vector<std::string>> rows = {{""},     {"time"},  {"step"},  {"node"},
                                                {"task"}, {"event"}, {"place"}, {"hash"}};
  for (const proto::Divergence::Side* side : {&divergence.left(), &divergence.right()}) {
    const proto::Event& event = side->event();
    std::vector<std::string> cells = {OneLine(side->title()), "(the run had ended)"};
    if (side->has_event()) {
      cells = {OneLine(side->title()), Timestamp(event.time_ns()), Concat(event.step()),
               OneLine(event.node()),  OneLine(event.task()),      DescribeEvent(event),
               OneLine(event.place()), HashText(event.hash())};
    }
    cells.resize(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(cells[i]);
  }
  return Table(rows, "    ");
}

std::string SimulatedTime(const proto::Tally& tally) {
  constexpr std::uint64_t kYear = std::uint64_t{365} * 24 * 3600;
  if (tally.simulated_seconds() >= 2 * kYear)
    return Counted(tally.simulated_seconds() / kYear, "year");
  return Concat(std::chrono::seconds(tally.simulated_seconds()) +
                Duration(tally.simulated_nanos()));
}

// How many runs were excused from an invariant, by the name of the sometimes-check that says why.
std::string ExemptionLines(const proto::Tally& tally) {
  constexpr std::string_view kPrefix = "exempt: ";
  std::string text;
  for (const auto& [name, runs] : Sorted(tally.sometimes())) {
    if (runs == 0 || !name.starts_with(kPrefix)) continue;
    text += Concat(text.empty() ? "  Exempt:     " : "              ", Counted(runs, "run"), ": ",
                   OneLine(name.substr(kPrefix.size())), "\n");
  }
  return text;
}

std::string UnfiredTimeoutsLine(const proto::Sweep& sweep, const Style& style) {
  constexpr std::size_t kMaxPlaces = 12;
  std::vector<std::string> places;
  for (const auto& [place, runs] : Sorted(sweep.tally().timeouts())) {
    if (runs == 0) places.push_back(OneLine(place));
  }
  if (places.empty() || Conclude(sweep) != Conclusion::kPassed) return "";
  if (places.size() > kMaxPlaces) {
    places[kMaxPlaces] = Concat("and ", places.size() - kMaxPlaces, " more");
    places.resize(kMaxPlaces + 1);
  }
  const std::string text = Concat("  Timeouts:   ", style.Paint(Ink::kYellow, "never fired"),
                                  " in the timed waits at ", absl::StrJoin(places, ", "));
  const auto setting = sweep.settings().parameters().find("timeouts");
  if (setting != sweep.settings().parameters().end() && setting->second != 0) return text + "\n";
  return Concat(text, "; to try them, give ",
                style.test.empty() ? "--set " : "DETSIM_SET=", "timeouts=1\n");
}

std::string FreshSearchLine(const proto::Sweep& sweep) {
  const proto::ReplayFit& fit = sweep.replay();
  return Concat("  ",
                fit.unused_count() == fit.deviation_count() ? "No deviation fits"
                                                            : "Not every deviation fits",
                " this build, so detsim searched afresh: ",
                sweep.findings().empty() ? Concat(Counted(fit.fresh_runs(), "seed"), " passed")
                                         : Concat("seed ", sweep.findings(0).seed(), " fails"),
                ".\n");
}

std::string SweepSummary(const proto::Sweep& sweep, const Style& style) {
  const proto::Tally& tally = sweep.tally();
  std::string text =
      Concat(DescribeConclusion(Conclude(sweep), style), " ", OneLine(SweepName(sweep.settings())),
             "  ", Counted(tally.runs(), "run"), " from seed ", sweep.settings().first_seed(), ", ",
             WithCommas(tally.failed()), " failed; ", SimulatedTime(tally), " simulated in ",
             std::chrono::round<std::chrono::milliseconds>(Duration(sweep.elapsed_ns())), "\n");
  if (tally.runs() == 0) return text;

  std::vector<std::string> faults;
  for (const auto& [kind, count] : Sorted(tally.faults())) {
    faults.push_back(Concat(WithCommas(count), " ", OneLine(kind)));
  }
  text += Concat("  Injected:   ", faults.empty() ? "nothing" : absl::StrJoin(faults, ", "), "\n");
  if (!tally.sometimes().empty()) {
    const std::vector<std::string> missed = NeverReached(tally);
    text += Concat("  Sometimes:  ", tally.sometimes().size() - missed.size(), " of ",
                   Counted(tally.sometimes().size(), "check"), " reached");
    if (!missed.empty() && !StoppedAtFailure(sweep)) {
      text += Concat("; ", style.Paint(Ink::kYellow, "never reached"), ": ",
                     OneLine(absl::StrJoin(missed, ", ")));
    }
    text += "\n";
  }
  text += UnfiredTimeoutsLine(sweep, style);
  return Concat(text, ExemptionLines(tally), "  Trace hash: ", HashText(tally.trace_hash()), "; ",
                Counted(sweep.rechecked(), "run"), " repeated exactly in a fresh process\n");
}

std::string ReplaySummary(const proto::Sweep& sweep, const Style& style) {
  const proto::ReplayFit& fit = sweep.replay();
  std::string text = Concat(DescribeConclusion(Conclude(sweep), style), " ", OneLine(fit.file()),
                            " on ", OneLine(SweepName(sweep.settings())), "  trace hash ",
                            HashText(sweep.tally().trace_hash()), "\n");
  std::vector<std::string> changes;
  if (fit.other_build()) changes.emplace_back("comes from another build");
  if (fit.other_variant()) changes.emplace_back("was recorded on another variant");
  if (fit.edited()) changes.emplace_back("has been edited");
  if (changes.empty()) {
    return Conclude(sweep) == Conclusion::kFailed ? text + "  Reproduced exactly.\n" : text;
  }
  text += Concat("  The file ", absl::StrJoin(changes, " and "), ". It recorded a failure of ",
                 OneLine(fit.recorded().invariant()), ".\n");
  if (fit.unused_count() != 0) {
    text += Concat("  ", Counted(fit.unused_count(), "deviation"), " went unused:\n",
                   DeviationList(fit.unused(), fit.unused_count()));
  }
  if (fit.fresh_runs() != 0) return text + FreshSearchLine(sweep);
  if (fit.nearby_runs() == 0) return text;
  if (sweep.findings().empty()) {
    text += Concat("  Its schedule passes, and so do ", fit.nearby_runs(), " nearby ones.\n");
    if (fit.deviation_count() == 0) return text;
    return Concat(text, "  ", fit.deviation_count() - fit.unused_count(), " of its ",
                  Counted(fit.deviation_count(), "deviation"), " still fitted as recorded, and ",
                  fit.nearby_fitted(), " nearby schedules found a place for all.",
                  fit.nearby_fitted() == 0 ? " So this pass says little: search afresh.\n" : "\n");
  }
  return Concat(text, "  Its schedule passes, but nearby schedule ", fit.nearby_runs(),
                " fails.\n");
}

}  // namespace

std::string DescribeConclusion(Conclusion conclusion, const Style& style) {
  if (conclusion == Conclusion::kPassed) return style.Paint(Ink::kGreen, "PASS");
  if (conclusion == Conclusion::kFailed) return style.Paint(Ink::kRed, "FAILED");
  if (conclusion == Conclusion::kError) return style.Paint(Ink::kRed, "ERROR");
  return style.Paint(Ink::kYellow,
                     conclusion == Conclusion::kNoVerdict ? "NO VERDICT" : "UNFINISHED");
}

std::string FoundText(const proto::Sweep& sweep, const proto::Finding& finding,
                      const Style& style) {
  const proto::Failure& failure = finding.failure();
  return Concat(style.Paint(Ink::kYellow, "FOUND"), " ", OneLine(SweepName(sweep.settings())),
                "  seed ", finding.seed(), "  ", OneLine(failure.invariant()),
                failure.place().empty() ? "" : Concat("   (", OneLine(failure.place()), ")"),
                finding.known() ? "  known\n" : "\n", NextStepLines(sweep, finding, style), "\n");
}

std::string FindingText(const proto::Sweep& sweep, const proto::Finding& finding,
                        const Style& style) {
  std::string text =
      Concat(finding.known() ? style.Paint(Ink::kYellow, "KNOWN") : style.Paint(Ink::kRed, "FAIL"),
             " ", OneLine(SweepName(sweep.settings())), "  seed ", finding.seed());
  if (finding.count() > 1)
    text += Concat("  (and ", Counted(finding.count() - 1, "later seed"), ")");
  text += "\n" + FailureLines(finding, style) + OutputLines(finding.output());
  if (!finding.replay_file().empty()) text += PlanLines(finding);
  if (!finding.note().empty()) text += Concat("  ", OneLine(finding.note()), "\n");
  if (finding.has_explanation()) {
    text +=
        (finding.shrinking() == proto::Finding::SHRUNK ? BriefExplanationText : ExplanationText)(
            finding.explanation(), style);
  }
  return text + NextStepLines(sweep, finding, style);
}

std::string DivergenceText(const proto::Sweep& sweep, const Style& style) {
  const proto::Divergence& divergence = sweep.divergence();
  std::string text =
      Concat(style.Paint(Ink::kYellow, "NONDETERMINISM"), " ", OneLine(SweepName(sweep.settings())),
             "  seed ", divergence.seed(), "\n");
  for (const std::string& line : Lines(divergence.summary())) text += Concat("  ", line, "\n");
  if (!divergence.before().empty()) {
    std::vector<std::vector<std::string>> rows;
    for (const proto::Event& event : divergence.before()) {
      rows.push_back({Timestamp(event.time_ns()), OneLine(event.node()), OneLine(event.task()),
                      DescribeEvent(event)});
    }
    text += "  Two runs agree up to:\n" + Table(rows, "    ");
  }
  if (divergence.has_left()) text += "  The first event that differs:\n" + SideBySide(divergence);
  return text + "  Likely causes:\n" + IndentedList(divergence.likely_causes());
}

std::vector<std::string> ProblemsOf(const proto::Sweep& sweep) {
  std::vector<std::string> problems(sweep.errors().begin(), sweep.errors().end());
  if (sweep.has_divergence()) problems.push_back(DivergenceText(sweep, Style()));
  return problems;
}

std::string SweepText(const proto::Sweep& sweep, const Style& style) {
  std::string text;
  for (const auto& finding : sweep.findings()) text += FindingText(sweep, finding, style) + "\n";
  if (sweep.has_divergence()) text += DivergenceText(sweep, style) + "\n";
  return text + (sweep.has_replay() ? ReplaySummary(sweep, style) : SweepSummary(sweep, style));
}

std::string SeedCommand(const proto::SweepSettings& settings, std::uint64_t seed,
                        const Style& style) {
  if (!style.test.empty()) {
    const std::string set =
        absl::StrJoin(Sorted(settings.parameters()), ",", absl::PairFormatter("="));
    return Concat("DETSIM_SEEDS=", seed, " DETSIM_STRATEGY=", ShellWord(settings.strategy()),
                  set.empty() ? "" : " DETSIM_SET=" + ShellWord(set), " ", style.TestCommand());
  }
  const std::string subject = settings.command().empty()
                                  ? Concat("run ", ShellWord(settings.scenario()), " --variant ",
                                           ShellWord(settings.variant()))
                                  : "exec";
  std::string command = Concat(ShellWord(style.program), " ", subject, " --seed ", seed);
  if (!settings.strategy().empty()) command += " --strategy " + ShellWord(settings.strategy());
  for (const auto& [name, value] : Sorted(settings.parameters())) {
    command += " --set " + ShellWord(Concat(name, "=", value));
  }
  if (!settings.command().empty()) command += " --";
  for (const std::string& word : settings.command()) command += " " + ShellWord(word);
  return command;
}

}  // namespace detsim::reports
