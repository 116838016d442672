// A run's events as lines of text.

#ifndef DETSIM_REPORTS_TRACE_TEXT_H_
#define DETSIM_REPORTS_TRACE_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "detsim/internal/trace.pb.h"
#include "detsim/reports/format.h"

namespace detsim::reports {

// What happened, without when and where: "send -> server  Put{key: 1}".
std::string DescribeEvent(const proto::Event& event);

bool MatchesNode(const std::string& pattern, const std::string& node);

struct TraceFilter {
  // Patterns in which `*` matches any text. Keeps the events at these nodes, messages that never
  // reached them, and events of the whole cluster. Empty keeps all.
  std::vector<std::string> nodes;
  std::int64_t from_ns = 0;
  std::int64_t until_ns = std::numeric_limits<std::int64_t>::max();
};

// Prints events as they come, holding back only the first few thousand to size its columns. It
// leaves out what a reader has just seen: the body of a message that was just sent, and the
// return of a task whose last act was to send. An empty line marks a second or more of quiet.
class TracePrinter {
 public:
  TracePrinter(std::ostream& out, Style style, TraceFilter filter = {});

  void Add(const proto::Event& event);
  void Finish();

 private:
  bool Shows(const proto::Event& event) const;
  void PrintHeld();
  void Print(proto::Event event);
  void PrintLine(const proto::Event& event);
  bool WasJustSent(const proto::Event& event) const;
  std::string Columns(const std::string& time, const std::string& step, const std::string& node,
                      const std::string& task) const;

  std::ostream& out_;
  Style style_;
  TraceFilter filter_;
  std::vector<proto::Event> held_;
  proto::Event last_printed_;
  std::deque<std::pair<std::uint64_t, std::int64_t>> recent_sends_;  // Message ids and times.
  bool sized_ = false;
  std::size_t time_width_ = 4;
  std::size_t step_width_ = 4;
  std::size_t node_width_ = 4;
  std::size_t task_width_ = 4;
};

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_TRACE_TEXT_H_
