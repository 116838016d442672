// page/data.js describes the data, and must change with this file.

#include "detsim/reports/html.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "detsim/reports/json_writer.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/text.h"
#include "page_explanation.h"
#include "page_frame.h"

namespace detsim::reports {
namespace {

constexpr std::size_t kSourceLinesAround = 3;

// Numbers values in the order of their first use. 0 stands for the empty value.
template <class Value>
class Numbering {
 public:
  std::size_t operator()(const Value& value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, values_.size());
    if (is_new) values_.push_back(value);
    return entry->second;
  }
  const std::vector<Value>& values() const { return values_; }

 private:
  std::unordered_map<Value, std::size_t> numbers_ = {{Value(), 0}};
  std::vector<Value> values_ = {Value()};
};

// The path that leads from one page to another. Empty unless there are both.
std::string LinkBetween(const std::string& from, const std::string& to) {
  namespace fs = std::filesystem;
  if (from.empty() || to.empty()) return "";
  std::error_code ignored;
  return fs::proximate(fs::absolute(to), fs::absolute(from).parent_path(), ignored);
}

void WritePagePlan(const proto::Finding& finding, JsonWriter& json) {
  json.Key("setup").String(finding.setup());
  json.Key("noise").Strings(finding.shrinking() == proto::Finding::SHRUNK
                                ? finding.noise()
                                : proto::Finding::default_instance().noise());
  json.Key("operations").Strings(finding.operations());
  json.Key("operationCount").Number(finding.operation_count());
  json.Key("originalOperationCount").Number(finding.original_operation_count());
  const auto write_all = [&json](const auto& deviations) {
    for (const proto::Deviation& deviation : deviations) {
      json.Object([&] {
        json.Key("time").Number(deviation.time_ns());
        json.Key("text").String(deviation.description());
      });
    }
  };
  json.Key("scriptedFaults").Array([&] { write_all(finding.scripted_faults()); });
  json.Key("scriptedFaultCount").Number(finding.scripted_fault_count());
  json.Key("deviations").Array([&] { write_all(finding.deviations()); });
  json.Key("deviationCount").Number(finding.deviation_count());
  json.Key("originalDeviationCount").Number(finding.original_deviation_count());
}

void WritePageFinding(const proto::Sweep& sweep, const proto::Finding& finding, const Style& style,
                      const std::string& path, JsonWriter& json) {
  const proto::Failure& failure = finding.failure();
  json.Key("seed").String(Concat(finding.seed()));  // JavaScript would round a number.
  json.Key("count").Number(finding.count());
  json.Key("known").Bool(finding.known());
  json.Key("invariant").String(failure.invariant());
  json.Key("message").String(failure.message());
  json.Key("place").String(failure.place());
  json.Key("backtrace").Strings(failure.backtrace());
  json.Key("output").String(finding.output());
  json.Key("note").String(finding.note());
  std::string command;  // A story has neither a file nor a seed.
  if (!finding.replay_file().empty()) {
    command = style.TraceCommand(finding.replay_file());
  } else if (!style.program.empty()) {
    command = SeedCommand(sweep.settings(), finding.seed(), style);
  }
  json.Key("command").String(command);
  json.Key("page").String(LinkBetween(path, finding.report_file()));
  json.Key("back").String(LinkBetween(finding.report_file(), path));
  WritePagePlan(finding, json);
}

void WritePageSweep(const proto::Sweep& sweep, const Style& style, const std::string& path,
                    JsonWriter& json) {
  const proto::Tally& tally = sweep.tally();
  json.Key("name").String(SweepName(sweep.settings()));
  json.Key("verdict").String(ConclusionName(Conclude(sweep)));
  json.Key("firstSeed").String(Concat(sweep.settings().first_seed()));
  json.Key("runs").Number(tally.runs());
  json.Key("failed").Number(tally.failed());
  json.Key("simulatedSeconds").Number(tally.simulated_seconds());
  json.Key("traceHash").String(HashText(tally.trace_hash()));
  json.Key("faults").Numbers(Sorted(tally.faults()));
  json.Key("sometimes").Numbers(Sorted(tally.sometimes()));
  json.Key("problems").Strings(ProblemsOf(sweep));
  json.Key("stoppedAtFailure").Bool(StoppedAtFailure(sweep));
  json.Key("findings").Array([&] {
    for (const proto::Finding& finding : sweep.findings()) {
      json.Object([&] { WritePageFinding(sweep, finding, style, path, json); });
    }
  });
}

// Events repeat their words, so each is a row of numbers, and the words are listed once.
void WritePageEvents(const Excerpt& excerpt, JsonWriter& json) {
  Numbering<std::string> words;
  Numbering<std::uint64_t> objects;
  json.Key("events").Array([&] {
    excerpt.ForEach([&](const proto::Event& event, std::uint64_t left_out) {
      json.Array([&] {
        json.Number(words(absl::AsciiStrToLower(proto::Event::Kind_Name(event.kind()))));
        for (const std::string* text : {&event.node(), &event.task(), &event.peer(), &event.label(),
                                        &event.text(), &event.place()}) {
          json.Number(words(*text));
        }
        json.Number(event.step());
        json.Number(event.time_ns());
        json.Number(event.task_id());
        json.Number(event.next_task_id());
        json.Number(event.message_id());
        json.Number(objects(event.object()));
        json.Number(event.writes() ? 1 : 0);
        json.Number(event.request_key() != 0 ? 1 : 0);
        json.Number(left_out);
      });
    });
  });
  json.Key("words").Strings(words.values());
}

// Those of the events, of the differences, and in the failure's message.
std::set<std::string> PlacesIn(const Excerpt& excerpt, const proto::Explanation& explanation) {
  std::set<std::string> places;
  excerpt.ForEach([&](const proto::Event& event, std::uint64_t) {
    places.insert(event.place());
    if (event.kind() != proto::Event::FAILURE) return;
    // As the simulator words a wait. Any other text of a user's is no reason to read a file.
    for (const absl::string_view line : absl::StrSplit(event.text(), '\n')) {
      const std::size_t at = line.rfind(" at ");
      if (line.substr(0, 2) == "  " && at != line.npos) places.emplace(line.substr(at + 4));
    }
  });
  for (const proto::Cause& cause : explanation.causes()) {
    for (const proto::Difference& each : cause.differences()) places.insert(each.place());
  }
  return places;
}

void WritePageSources(const std::set<std::string>& places, SourceReader read_source,
                      JsonWriter& json) {
  for (const std::string& place : places) {
    const std::size_t colon = place.rfind(':');
    std::size_t line = 0;
    if (colon == std::string::npos || !absl::SimpleAtoi(place.substr(colon + 1), &line)) continue;
    const std::string text = read_source(place);
    const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
    const std::size_t count = lines.size() - (lines.back().empty() ? 1 : 0);
    if (line == 0 || line > count) continue;
    const std::size_t first = line - std::min(line - 1, kSourceLinesAround);
    const std::size_t last = std::min(line + kSourceLinesAround, count);
    json.Object([&] {
      json.Key("place").String(place);
      json.Key("line").Number(line);
      json.Key("first").Number(first);
      json.Key("lines").Array([&] {
        for (std::size_t i = first; i <= last; ++i) json.String(std::string(lines[i - 1]));
      });
    });
  }
}

}  // namespace

std::string RunPage(const proto::Sweep& replayed, const Excerpt& excerpt, const Style& style,
                    SourceReader read_source) {
  const proto::Explanation& explanation = replayed.findings().empty()
                                              ? proto::Explanation::default_instance()
                                              : replayed.findings(0).explanation();
  JsonWriter json(/*indented=*/false);
  json.Object([&] {
    json.Key("kind").String("run");
    json.Key("sweep").Object([&] { WritePageSweep(replayed, style, "", json); });
    if (!explanation.causes().empty())
      json.Key("explanation").Object([&] { WritePageExplanation(explanation, json); });
    json.Key("program").Bool(!replayed.settings().command().empty());
    json.Key("breakCommand")
        .String(replayed.has_replay() ? style.DebugCommand(replayed.replay().file(), "\n") : "");
    json.Key("leftOut").Number(excerpt.left_out());
    WritePageEvents(excerpt, json);
    json.Key("sources").Array(
        [&] { WritePageSources(PlacesIn(excerpt, explanation), read_source, json); });
  });
  return PageAround(std::move(json).Finish());
}

std::string ResultsPage(const proto::Results& results, const Style& style,
                        const std::string& path) {
  JsonWriter json(/*indented=*/false);
  json.Object([&] {
    json.Key("kind").String("results");
    json.Key("verdict").String(ConclusionName(Conclude(results)));
    json.Key("problems").Array([&] {
      if (results.shard_count() > 1) {
        json.String(Concat("This is only shard ", results.shard_index(), "/", results.shard_count(),
                           " of a sweep. `merge` combines the shards."));
      }
      for (const std::string& gap : results.gaps()) json.String(gap);
      for (const std::string& error : results.errors()) json.String(error);
    });
    json.Key("sweeps").Array([&] {
      for (const proto::Sweep& sweep : results.sweeps()) {
        json.Object([&] { WritePageSweep(sweep, style, path, json); });
      }
    });
  });
  return PageAround(std::move(json).Finish());
}

}  // namespace detsim::reports
