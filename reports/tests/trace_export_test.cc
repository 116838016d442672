#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "detsim/reports/excerpt.h"
#include "detsim/reports/perfetto.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

using proto::Event;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

Excerpt ExcerptOf(const std::vector<std::string>& events) {
  Excerpt excerpt(kLargestPerfettoTrace);
  for (const std::string& text : events) {
    Event event;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &event)) << text;
    excerpt.Add(event);
  }
  return excerpt;
}

// The steps that are kept of a run of 10,000 logs, with a crash in place of the 5,000th.
std::vector<std::uint64_t> StepsKept(ExcerptSize limit, const std::string& severity) {
  Excerpt excerpt(limit);
  for (std::uint64_t step = 1; step <= 10'000; ++step) {
    Event event;
    event.set_kind(step == 5000 ? Event::CRASH : Event::LOG);
    event.set_step(step);
    event.set_label(severity);
    excerpt.Add(event);
  }
  std::vector<std::uint64_t> steps;
  excerpt.ForEach([&](const Event& event, std::uint64_t left_out) {
    EXPECT_EQ(event.step(), (steps.empty() ? 0 : steps.back()) + left_out + 1);
    steps.push_back(event.step());
  });
  EXPECT_EQ(steps.size() + excerpt.left_out(), 10'000U);
  return steps;
}

TEST(Excerpt, KeepsTheStartTheFaultsWithTheirEffectsAndTheEnd) {
  const std::vector<std::uint64_t> steps = StepsKept({.events = 400, .bytes = 1 << 20}, "info");
  EXPECT_EQ(steps.size(), 400U);
  EXPECT_THAT(steps, IsSupersetOf({1, 4, 5000, 5008, 9700, 10'000}));
}

TEST(Excerpt, WarningsCrowdOutNeitherAFaultNorTheEnd) {
  EXPECT_THAT(StepsKept({.events = 400, .bytes = 1 << 20}, "warning"),
              IsSupersetOf({5000, 9700, 10'000}));
}

TEST(Excerpt, LimitsTheTextToo) {
  EXPECT_EQ(StepsKept({.events = 10'000, .bytes = 2000}, "info").size(), 500U);
}

TEST(Excerpt, PlacesAFailedCheckInTheStepBeforeItUnlessTimeHasPassed) {
  const auto node_of_failure_at = [](int time) {
    std::string node;
    ExcerptOf({"kind: RUN node: 'a' time_ns: 5", Concat("kind: FAILURE time_ns: ", time)})
        .ForEach([&](const Event& event, std::uint64_t) { node = event.node(); });
    return node;
  };
  EXPECT_EQ(node_of_failure_at(5), "a");
  EXPECT_EQ(node_of_failure_at(6), "");
}

// "PHASE NAME, process PID at NANOSECONDS[, id ID]" for each trace event of one category.
std::vector<std::string> TraceEvents(const Excerpt& excerpt, const std::string& category) {
  google::protobuf::Struct trace;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(PerfettoJson(excerpt), &trace).ok());
  std::vector<std::string> events;
  for (const auto& value : trace.fields().at("traceEvents").list_value().values()) {
    const auto& fields = value.struct_value().fields();
    if (fields.at("cat").string_value() != category) continue;
    const auto number = [&](const char* key, int scale = 1) {
      return static_cast<std::int64_t>(fields.at(key).number_value() * scale);
    };
    events.push_back(Concat(fields.at("ph").string_value(), " ", fields.at("name").string_value(),
                            ", process ", number("pid"), " at ", number("ts", 1000),
                            fields.contains("id") ? Concat(", id ", number("id")) : ""));
  }
  return events;
}

TEST(Perfetto, DrawsAnArrowFromTheSendToEachDeliveryAndNoneToADrop) {
  const Excerpt excerpt = ExcerptOf({
      "kind: SEND node: 'a' peer: 'b' label: 'put' message_id: 1 time_ns: 2500",
      "kind: SEND node: 'a' peer: 'b' label: 'get' message_id: 2 time_ns: 2500",
      "kind: DROP node: 'a' peer: 'b' label: 'lost' message_id: 2 time_ns: 2500",
      "kind: DELIVER node: 'b' peer: 'a' label: 'put' message_id: 1 time_ns: 9000",
      "kind: DELIVER node: 'b' peer: 'a' label: 'put' message_id: 1 time_ns: 20000",
  });
  EXPECT_THAT(TraceEvents(excerpt, "send"),
              ElementsAre("X send put, process 1 at 2500", "X send get, process 1 at 3500"));
  EXPECT_THAT(TraceEvents(excerpt, "message"),
              ElementsAre("s put, process 1 at 3000, id 1", "f put, process 3 at 9500, id 1",
                          "s put, process 1 at 3000, id 2", "f put, process 3 at 20500, id 2"));
}

TEST(Perfetto, EndsEveryOutageEvenIfTheRunDoesNot) {
  const Excerpt excerpt = ExcerptOf({
      "kind: PAUSE node: 'a' time_ns: 10000",
      "kind: CRASH node: 'a' time_ns: 20000",
      R"(kind: PARTITION text: '"a" | \n' time_ns: 30000)",
      "kind: START node: 'a' time_ns: 40000",
  });
  EXPECT_THAT(TraceEvents(excerpt, "fault"),
              ElementsAre("b paused, process 1 at 10000, id 1",
                          "e paused, process 1 at 20000, id 1", "b down, process 1 at 20000, id 2",
                          "b partition \"a\" | \n, process 3 at 30000, id 3",
                          "e down, process 1 at 40000, id 2",
                          "e partition \"a\" | \n, process 3 at 41000, id 3"));
}

}  // namespace
}  // namespace detsim::reports
