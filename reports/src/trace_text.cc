#include "detsim/reports/trace_text.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

using proto::Event;

constexpr std::size_t kEventsToSizeColumns = 5000;
constexpr std::size_t kMaxNameWidth = 24;
constexpr std::int64_t kPromptNs = 100'000'000;
constexpr std::int64_t kQuietNs = 1'000'000'000;
constexpr std::size_t kRecentSends = 32;

// Leaves out the empty parts.
std::string JoinParts(std::vector<std::string> parts) {
  std::erase(parts, "");
  return absl::StrJoin(parts, "  ");
}

// A message's label, unless its text already begins with it.
std::string DescribeMessage(const Event& event) {
  if (event.text().starts_with(event.label())) return event.text();
  return Concat(event.label(), event.text().empty() ? "" : ": ", event.text());
}

std::string DescribeUnescaped(const Event& event) {
  const std::string& label = event.label();
  const std::string& text = event.text();
  switch (event.kind()) {
    case Event::RUN:
      return JoinParts({"goes on", label});
    case Event::SPAWN:
      return Concat("spawns ", label);
    case Event::EXIT:
      return "returns";
    case Event::SEND:
      return JoinParts({"-> " + event.peer(), DescribeMessage(event)});
    case Event::DELIVER:
      return JoinParts({"<- " + event.peer(), DescribeMessage(event)});
    case Event::DROP:
      return JoinParts(
          {"-x " + event.peer(), label == "lost" ? label : Concat("lost (", label, ")"), text});
    case Event::LOG:
      return Concat(absl::AsciiStrToLower(label), ": ", text);
    case Event::POINT:
      return Concat("passes ", label);
    case Event::TIMEOUT:
      return JoinParts({"timed out", label, text});
    case Event::DEVIATION:
      return text.empty() ? label : text;
    case Event::HEAL:
      return "the cluster heals: no more faults";
    case Event::FAILURE:
      return Concat("FAIL ", label, ": ", text.substr(0, text.find('\n')));
    default:
      return JoinParts({absl::AsciiStrToLower(Event::Kind_Name(event.kind())), label, text});
  }
}

Ink InkOf(const Event& event) {
  switch (event.kind()) {
    case Event::FAILURE:
      return Ink::kRed;
    case Event::DEVIATION:
      return Ink::kYellow;
    case Event::SPAWN:
    case Event::EXIT:
    case Event::POINT:
      return Ink::kFaint;
    case Event::SEND:
    case Event::DELIVER:
    case Event::LOG:
      return Ink::kPlain;
    default:
      return Ink::kBold;
  }
}

}  // namespace

std::string DescribeEvent(const Event& event) { return OneLine(DescribeUnescaped(event)); }

bool MatchesNode(const std::string& pattern, const std::string& node) {
  return fnmatch(pattern.c_str(), node.c_str(), 0) == 0;
}

TracePrinter::TracePrinter(std::ostream& out, Style style, TraceFilter filter)
    : out_(out), style_(std::move(style)), filter_(std::move(filter)) {}

void TracePrinter::Add(const Event& event) {
  if (!Shows(event)) return;
  if (sized_) {
    Print(event);
    return;
  }
  held_.push_back(event);
  if (held_.size() == kEventsToSizeColumns) PrintHeld();
}

void TracePrinter::Finish() {
  if (!sized_) PrintHeld();
  out_ << '\n' << std::flush;
}

bool TracePrinter::Shows(const Event& event) const {
  if (event.kind() == Event::RUN) return false;
  if (event.time_ns() < filter_.from_ns || event.time_ns() > filter_.until_ns) return false;
  if (filter_.nodes.empty() || event.node().empty() || event.kind() == Event::FAILURE) return true;
  const bool concerns_peer = event.kind() == Event::DROP || event.kind() == Event::DEVIATION;
  return std::ranges::any_of(filter_.nodes, [&](const std::string& pattern) {
    return MatchesNode(pattern, event.node()) ||
           (concerns_peer && MatchesNode(pattern, event.peer()));
  });
}

void TracePrinter::PrintHeld() {
  sized_ = true;
  for (const Event& event : held_) {
    time_width_ = std::max(time_width_, Timestamp(event.time_ns()).size());
    step_width_ = std::max(step_width_, std::to_string(event.step()).size());
    node_width_ = std::max(node_width_, std::min(Width(event.node()), kMaxNameWidth));
    task_width_ = std::max(task_width_, std::min(Width(event.task()), kMaxNameWidth));
  }
  out_ << style_.Paint(Ink::kFaint, "   " + Columns("time", "step", "node", "task") + "event")
       << '\n';
  for (const Event& event : std::exchange(held_, {})) Print(event);
}

bool TracePrinter::WasJustSent(const Event& event) const {
  const auto sent = std::ranges::find_if(
      recent_sends_, [&](const auto& send) { return send.first == event.message_id(); });
  return sent != recent_sends_.end() && event.time_ns() - sent->second < kPromptNs;
}

void TracePrinter::Print(Event event) {
  if (event.kind() == Event::EXIT && last_printed_.kind() == Event::SEND &&
      last_printed_.task_id() == event.task_id() && last_printed_.step() == event.step()) {
    return;
  }
  const bool ends_a_trip = event.kind() == Event::DELIVER || event.kind() == Event::DROP;
  if (ends_a_trip && WasJustSent(event)) event.clear_text();
  if (event.kind() == Event::SEND) {
    if (recent_sends_.size() == kRecentSends) recent_sends_.pop_front();
    recent_sends_.emplace_back(event.message_id(), event.time_ns());
  }
  if (last_printed_.kind() != Event::KIND_UNSPECIFIED &&
      event.time_ns() - last_printed_.time_ns() >= kQuietNs) {
    out_ << '\n';
  }
  last_printed_ = std::move(event);
  PrintLine(last_printed_);
}

void TracePrinter::PrintLine(const Event& event) {
  const Ink ink = InkOf(event);
  const std::string columns = Columns(Timestamp(event.time_ns()), std::to_string(event.step()),
                                      OneLine(event.node()), OneLine(event.task()));
  if (event.kind() != Event::DEVIATION && event.kind() != Event::FAILURE) {
    out_ << "   " << columns << style_.Paint(ink, DescribeEvent(event)) << '\n';
    return;
  }
  const char* margin = event.kind() == Event::DEVIATION ? ">> " : "!! ";
  out_ << style_.Paint(ink, margin + columns + DescribeEvent(event));
  if (!event.place().empty()) {
    out_ << style_.Paint(Ink::kFaint, Concat("   (", OneLine(event.place()), ")"));
  }
  out_ << '\n';
}

std::string TracePrinter::Columns(const std::string& time, const std::string& step,
                                  const std::string& node, const std::string& task) const {
  return Concat(PadLeft(time, time_width_), "  ", PadLeft(step, step_width_), "  ",
                PadRight(node, node_width_), "  ", PadRight(task, task_width_), "  ");
}

}  // namespace detsim::reports
