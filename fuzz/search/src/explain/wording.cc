#include "explain/wording.h"

#include "detsim/text.h"

namespace detsim::explain {
namespace {

constexpr std::size_t kShortAnswer = 24;  // A longer one has a line of its own.

// `text` and `answer` are already in their final form, and `remark` is its fate.
std::string Sentence(const Action& action, const std::string& text, const std::string& answer,
                     const std::string& remark) {
  const std::string who = action.task.empty() || action.task == action.label
                              ? action.node
                              : Concat(action.node, "/", action.task);
  switch (action.kind) {
    case Action::Kind::kMessage:
      return Concat(who, " -> ", action.peer, "  ",
                    text.starts_with(action.label) ? "" : action.label + ": ", text,
                    answer.empty()                  ? ""
                    : answer.size() <= kShortAnswer ? " => "
                                                    : "\n  => ",
                    answer, remark.empty() ? "" : Concat(" (", remark, ")"));
    case Action::Kind::kLog:
      return Concat(who, "  ", action.label, ": ", text);
    case Action::Kind::kDisk:
      return Concat(who, "  disk: ", text, " (", action.label, ")");
    case Action::Kind::kAccess:
      // The label of a call of the C library has its place already.
      return Concat(who, "  ", action.label,
                    action.place.empty() || action.label.ends_with(action.place)
                        ? ""
                        : " at " + action.place);
    case Action::Kind::kTimeout:
      return Concat(who, "  times out at '", action.label, "'");
    case Action::Kind::kTask:
    case Action::Kind::kNode:
      break;
  }
  return Concat(who, "  ", action.label);
}

std::string FateOf(const Action& action) {
  return action.fate.empty() ? action.delay : action.fate;
}

}  // namespace

std::string DescribeAction(const Action& action, IsTelling is_telling, std::size_t width) {
  const bool is_question = action.kind == Action::Kind::kMessage && !action.writes;
  const std::size_t text_width = is_question ? width * 2 / 3 : width * 4 / 3;
  return Sentence(action, Shortened(action.text, text_width, is_telling),
                  Shortened(action.answer, width, is_telling), FateOf(action));
}

std::string DescribeChange(const Action& here, const Action& twin, bool times_matter,
                           IsTelling is_telling) {
  const auto contrast = [&](const std::string& ours, const std::string& theirs) {
    if (times_matter ? ours == theirs : WithoutTimes(ours) == WithoutTimes(theirs)) {
      return Shortened(ours, kPayloadWidth * 2 / 3, is_telling);
    }
    return Contrasted(ours, theirs, times_matter, kPayloadWidth * 3 / 2, is_telling);
  };
  std::string remark = FateOf(here);
  std::string answer = Shortened(here.answer, kPayloadWidth, is_telling);
  if (here.fate != twin.fate && !here.cut_short) {
    remark = Concat(here.fate.empty() ? "arrived" : here.fate, "; in the twin, ",
                    twin.fate.empty() ? "it arrived" : twin.fate,
                    here.fate.ends_with("twice") && twin.fate.empty() ? " once" : "");
  }
  if (!here.answer.empty() && !twin.answer.empty()) {
    answer = contrast(here.answer, twin.answer);
  } else if (!twin.answer.empty() && !here.cut_short) {
    answer = Concat("[no answer | twin: ", Shortened(twin.answer, kPayloadWidth, is_telling), "]");
  } else if (!here.answer.empty() && !twin.cut_short) {
    answer = Concat("[", answer, " | twin: no answer]");
  }
  return Sentence(here, contrast(here.text, twin.text), answer, remark);
}

}  // namespace detsim::explain
