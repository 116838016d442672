#include "detsim/reports/perfetto.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "detsim/reports/json_writer.h"
#include "detsim/reports/trace_text.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

using proto::Event;

// A step takes no simulated time, but an arrow needs a slice at each end. So each event is given
// this much, and those of one instant stand in a row.
constexpr std::int64_t kSliceNs = 1000;

std::string SliceName(const Event& event) {
  if (event.kind() == Event::SEND) return Concat("send ", event.label());
  if (event.kind() == Event::DELIVER) return Concat("receive ", event.label());
  if (event.kind() == Event::DROP) return Concat("lost (", event.label(), ")");
  return DescribeEvent(event);
}

class TraceEventWriter {
 public:
  explicit TraceEventWriter(JsonWriter& json) : json_(json) {}

  void Add(const Event& event, std::uint64_t left_out) {
    const Spot spot = SpotOf(event);
    Write("X", absl::AsciiStrToLower(Event::Kind_Name(event.kind())), SliceName(event), spot, [&] {
      Microseconds("dur", kSliceNs);
      json_.Key("args").Object([&] { WriteArguments(event, left_out); });
    });
    if (event.kind() == Event::SEND) sends_[event.message_id()] = spot;
    if (event.kind() == Event::DELIVER) DrawArrow(event, spot);
    FollowSpans(event, spot);
  }

  void Finish() {
    for (auto& [name, span] : open_) EndSpan(name.second, span, end_ns_);
  }

 private:
  struct Spot {
    int process = 0;
    int thread = 0;
    std::int64_t time_ns = 0;
  };
  struct Span {
    std::uint64_t id = 0;
    Spot start;
  };

  Spot SpotOf(const Event& event) {
    const auto [process, new_process] = processes_.try_emplace(event.node(), next_track_);
    if (new_process) {
      const Spot spot = {next_track_, next_track_};
      ++next_track_;
      Name("process_name", event.node().empty() ? "(cluster)" : event.node(), spot);
    }
    const auto [thread, new_thread] =
        threads_.try_emplace({event.node(), event.task()}, next_track_);
    const Spot spot = {process->second, thread->second, std::max(event.time_ns(), end_ns_)};
    if (new_thread) {
      ++next_track_;
      Name("thread_name", event.task().empty() ? "(between tasks)" : event.task(), spot);
    }
    end_ns_ = spot.time_ns + kSliceNs;
    return spot;
  }

  void Name(std::string_view what, std::string_view name, Spot spot) {
    Write("M", "__metadata", what, spot,
          [&] { json_.Key("args").Object([&] { json_.Key("name").String(name); }); });
  }

  void WriteArguments(const Event& event, std::uint64_t left_out) {
    json_.Key("step").Number(event.step());
    json_.Key("time_ns").Number(event.time_ns());
    if (!event.peer().empty()) json_.Key("peer").String(event.peer());
    if (!event.text().empty()) json_.Key("text").String(event.text());
    if (!event.place().empty()) json_.Key("place").String(event.place());
    if (left_out != 0) json_.Key("events_left_out_before").Number(left_out);
  }

  // Each delivery has an id of its own, since a duplicate shares its send.
  void DrawArrow(const Event& delivery, Spot end) {
    const auto send = sends_.find(delivery.message_id());
    if (send == sends_.end()) return;
    const std::uint64_t id = ++last_id_;
    // In the middle of each slice, since an edge also belongs to the slice beside it.
    Spot start = send->second;
    start.time_ns += kSliceNs / 2;
    end.time_ns += kSliceNs / 2;
    Write("s", "message", delivery.label(), start, [&] { json_.Key("id").Number(id); });
    Write("f", "message", delivery.label(), end, [&] {
      json_.Key("id").Number(id);
      json_.Key("bp").String("e");  // Ends in the enclosing slice, not the next one.
    });
  }

  void FollowSpans(const Event& event, Spot spot) {
    switch (event.kind()) {
      case Event::CRASH:
        Close(event, "paused", spot);
        return Open(event, "down", spot);
      case Event::START:
        return Close(event, "down", spot);
      case Event::PAUSE:
        return Open(event, "paused", spot);
      case Event::RESUME:
        return Close(event, "paused", spot);
      case Event::PARTITION:
        return Open(event, Concat("partition ", event.text()), spot);
      case Event::RECONNECT:
        return Close(event, Concat("partition ", event.text()), spot);
      default:
        return;
    }
  }

  void Open(const Event& event, const std::string& name, Spot spot) {
    open_.insert({{event.node(), name}, {++last_id_, spot}});
    Write("b", "fault", name, spot, [&] { json_.Key("id").Number(last_id_); });
  }

  void Close(const Event& event, const std::string& name, Spot spot) {
    const auto [first, last] = open_.equal_range({event.node(), name});
    if (first == last) return;
    EndSpan(name, first->second, spot.time_ns);
    open_.erase(first);
  }

  void EndSpan(const std::string& name, Span span, std::int64_t time_ns) {
    span.start.time_ns = time_ns;
    Write("e", "fault", name, span.start, [&] { json_.Key("id").Number(span.id); });
  }

  void Write(std::string_view phase, std::string_view category, std::string_view name, Spot spot,
             absl::FunctionRef<void()> more) {
    json_.Object([&] {
      json_.Key("ph").String(phase);
      json_.Key("cat").String(category);
      json_.Key("name").String(name);
      json_.Key("pid").Number(spot.process);
      json_.Key("tid").Number(spot.thread);
      Microseconds("ts", spot.time_ns);
      more();
    });
  }

  void Microseconds(std::string_view key, std::int64_t ns) {
    json_.Key(key).Literal(absl::StrFormat("%d.%03d", ns / 1000, ns % 1000));
  }

  using NodeAndName = std::pair<std::string, std::string>;

  JsonWriter& json_;
  std::map<std::string, int> processes_;
  std::map<NodeAndName, int> threads_;
  int next_track_ = 1;  // Processes and threads share one series of ids, as in Linux.
  std::map<std::uint64_t, Spot> sends_;
  std::multimap<NodeAndName, Span> open_;
  std::uint64_t last_id_ = 0;
  std::int64_t end_ns_ = 0;
};

}  // namespace

std::string PerfettoJson(const Excerpt& excerpt) {
  JsonWriter json(/*indented=*/false);
  json.Object([&] {
    json.Key("displayTimeUnit").String("ms");
    json.Key("traceEvents").Array([&] {
      TraceEventWriter writer(json);
      excerpt.ForEach(
          [&](const Event& event, std::uint64_t left_out) { writer.Add(event, left_out); });
      writer.Finish();
    });
  });
  return std::move(json).Finish();
}

}  // namespace detsim::reports
