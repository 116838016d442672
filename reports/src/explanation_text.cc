#include "detsim/reports/explanation_text.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_join.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

using proto::Cause;
using proto::Difference;

constexpr std::uint32_t kDifferencesInBrief = 5;

std::string DifferenceTable(const std::vector<const Difference*>& differences, const Style& style) {
  std::size_t time_width = 0;
  std::size_t step_width = 0;
  std::size_t kind_width = 0;
  for (const Difference* each : differences) {
    time_width = std::max(time_width, Timestamp(each->time_ns()).size());
    step_width = std::max(step_width, std::to_string(each->step()).size());
    kind_width = std::max(kind_width, Width(DifferenceWords(each->kind())));
  }
  std::string text;
  for (const Difference* each : differences) {
    const std::string when =
        Concat("    ", PadLeft(Timestamp(each->time_ns()), time_width), "  step ",
               PadLeft(std::to_string(each->step()), step_width), "  ");
    const std::string kind = PadRight(DifferenceWords(each->kind()), kind_width + 2);
    text += Concat(
        when, style.Paint(Ink::kBold, kind),
        absl::StrJoin(Lines(each->text()), "\n" + std::string(when.size() + kind.size(), ' ')));
    if (each->count() > 1)
      text +=
          style.Paint(Ink::kFaint, Concat("  (and ", WithCommas(each->count() - 1), " like it)"));
    text += "\n";
  }
  return text;
}

std::string NoteLines(const proto::Explanation& explanation) {
  std::string text;
  for (const std::string& line : InevitabilityWords(explanation))
    text += Concat("  ", OneLine(line), "\n");
  for (const std::string& note : explanation.notes()) text += Concat("  ", OneLine(note), "\n");
  return text;
}

}  // namespace

const char* DifferenceWords(Difference::Kind kind) {
  switch (kind) {
    case Difference::ONLY_HERE:
      return "only here";
    case Difference::ONLY_IN_TWIN:
      return "only in the twin";
    case Difference::OTHER_VALUES:
      return "other values";
    case Difference::OTHER_ORDER:
      return "other order";
    case Difference::LAST_PROGRESS:
      return "last progress";
    case Difference::NEVER_HERE:
      return "never here";
    case Difference::LEADS_UP:
      return "leads up";
    default:
      return "";
  }
}

std::string CauseHeading(const Cause& cause) {
  if (cause.kind() == Cause::SCHEDULE) return "It fails in " + cause.description();
  if (cause.kind() == Cause::OPERATION) return "Operation " + cause.description();
  return Concat("Deviation at ", Timestamp(cause.time_ns()), "  ", cause.description());
}

std::string TwinWords(const Cause& cause) {
  const bool is_schedule = cause.kind() == Cause::SCHEDULE;
  switch (cause.twin()) {
    case Cause::PASSES:
      return is_schedule ? "Under other decisions the run passes." : "Without it the run passes.";
    case Cause::FAILS_OTHERWISE:
      return Concat("Without it the run fails ", cause.twin_invariant(), " instead.");
    case Cause::FAILS_ALIKE:
      return "Without it the run fails all the same.";
    default:
      return is_schedule ? "No run was found that passes." : "There is no run without it.";
  }
}

const Cause* ClearestCause(const proto::Explanation& explanation) {
  const auto obscurity = [](const Cause& cause) {
    return std::pair(cause.twin() != Cause::PASSES, cause.difference_count());
  };
  const Cause* clearest = nullptr;
  for (const Cause& cause : explanation.causes()) {
    if (cause.differences().empty()) continue;
    if (clearest == nullptr || obscurity(cause) <= obscurity(*clearest)) clearest = &cause;
  }
  return clearest;
}

const proto::Chance* InevitableFrom(const proto::Explanation& explanation) {
  const proto::Chance* first = nullptr;
  for (const proto::Chance& chance : explanation.chances()) {
    if (chance.failed() < chance.runs()) first = nullptr;
    if (chance.failed() == chance.runs() && first == nullptr) first = &chance;
  }
  return first;
}

std::vector<std::string> InevitabilityWords(const proto::Explanation& explanation) {
  // A smaller rise in the share of runs that fail may be luck.
  constexpr std::uint32_t kMinRisePercent = 40;
  const proto::Chance* const from = InevitableFrom(explanation);
  if (from == nullptr) return {};
  if (from->step() == 0) return {"It was inevitable from the start."};
  const auto& chances = explanation.chances();
  std::vector<std::string> sentences = {
      Concat(from == &*chances.rbegin() ? "It was not inevitable until its last step, "
                                        : "It was inevitable from step ",
             from->step(), " (", Timestamp(from->time_ns()), ").")};
  const auto rise = [&](int i) {
    return chances[i].failed() - std::min(chances[i].failed(), chances[i - 1].failed());
  };
  int steepest = 1;
  for (int i = 2; i < chances.size(); ++i) steepest = rise(i) > rise(steepest) ? i : steepest;
  const proto::Chance& before = chances[steepest - 1];
  const proto::Chance& after = chances[steepest];
  if (before.step() + 1 == after.step() && !after.last_event().empty() &&
      100 * rise(steepest) >= kMinRisePercent * after.runs()) {
    sentences.push_back(Concat("Its chance rose from ", before.failed(), " to ", after.failed(),
                               " in ", after.runs(), " at step ", after.step(),
                               ", after:  ", after.last_event()));
  }
  return sentences;
}

std::string ExplanationText(const proto::Explanation& explanation, const Style& style) {
  std::string text;
  std::set<std::pair<int, std::string>> told;
  for (const Cause& cause : explanation.causes()) {
    text += Concat("\n  ", style.Paint(Ink::kYellow, OneLine(CauseHeading(cause))), "\n  ",
                   OneLine(TwinWords(cause)));
    std::vector<const Difference*> fresh;
    for (const Difference& each : cause.differences()) {
      if (!told.contains({each.kind(), each.text()})) fresh.push_back(&each);
    }
    for (const Difference* each : fresh) told.emplace(each->kind(), each->text());
    const std::size_t repeated = cause.differences().size() - fresh.size();
    if (!cause.differences().empty()) {
      text += cause.twin() == Cause::NO_TWIN ? " What leads up to the failure:"
                                             : " How the failing run differs from that twin:";
    }
    text += "\n" + DifferenceTable(fresh, style);
    if (repeated > 0)
      text += Concat("    ", fresh.empty() ? "" : "and ", Counted(repeated, "difference"),
                     " as above\n");
  }
  text += "\n";
  if (!explanation.chances().empty()) {
    std::vector<std::string> counts;
    for (const proto::Chance& chance : explanation.chances())
      counts.push_back(Concat(chance.step(), ": ", chance.failed()));
    text += Concat(
        "  Failures in ", explanation.chances(0).runs(),
        " runs that go on under fresh decisions, by step:  ", absl::StrJoin(counts, ",  "), "\n");
  }
  return text + NoteLines(explanation);
}

std::string BriefExplanationText(const proto::Explanation& explanation, const Style& style) {
  const Cause* const cause = ClearestCause(explanation);
  if (cause == nullptr) return NoteLines(explanation);
  std::vector<const Difference*> best;
  for (const Difference& each : cause->differences()) {
    if (each.rank() <= kDifferencesInBrief) best.push_back(&each);
  }
  std::string twin = "other decisions";
  if (cause->kind() == Cause::OPERATION)
    twin = "no operation " + cause->description().substr(0, cause->description().find(' '));
  if (cause->kind() == Cause::DEVIATION) {
    twin = explanation.causes_size() == 1
               ? "no deviation"
               : Concat("no '", cause->description().substr(0, cause->description().find("  ")),
                        "' at ", Timestamp(cause->time_ns()));
  }
  const std::string heading =
      cause->twin() == Cause::NO_TWIN
          ? "What leads up to it:"
          : Concat("Beside its twin, which has ", twin, " and ",
                   cause->twin() == Cause::PASSES ? "passes" : "fails " + cause->twin_invariant(),
                   ":");
  return Concat("  ", OneLine(heading), "\n", DifferenceTable(best, style), NoteLines(explanation));
}

}  // namespace detsim::reports
