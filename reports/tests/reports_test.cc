#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <gtest/gtest.h>

#include <sstream>

#include "detsim/reports/json.h"
#include "detsim/reports/junit.h"
#include "detsim/reports/progress.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/reports/trace_text.h"
#include "detsim/reports/wording.h"

namespace detsim::reports {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

template <class Message>
Message Parsed(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

proto::Results OneFailure() {
  return Parsed<proto::Results>(R"pb(
    sweeps {
      settings { scenario: "demo" variant: "buggy" }
      tally { runs: 412 failed: 1 }
      searched: true
      findings {
        seed: 412
        count: 1
        failure { invariant: "has-start" message: "segment 3 has no start" place: "checks.cc:58" }
        shrinking: SHRUNK
        original_deviation_count: 214
        deviation_count: 1
        deviations { time_ns: 10004000000 description: "dropped  a -> b  Start{}" }
        replay_file: "my out/demo.replay"
      }
    }
    state: FINISHED
  )pb");
}

TEST(Wording, BytesThatAreNotUtf8AreEscaped) {
  EXPECT_EQ(ValidUtf8("caf\xc3\xa9 \xf0\x9f\x98\x80\n"), "caf\xc3\xa9 \xf0\x9f\x98\x80\n");
  EXPECT_EQ(ValidUtf8("cut \xe2\x82"), "cut \\xe2\\x82");
  EXPECT_EQ(ValidUtf8("overlong \xc0\xaf"), "overlong \\xc0\\xaf");
  EXPECT_EQ(ValidUtf8("surrogate \xed\xa0\x80"), "surrogate \\xed\\xa0\\x80");
}

TEST(Wording, OneLineCannotDriveATerminal) {
  EXPECT_EQ(OneLine("a\n\r\x1b[2J\xc2\x9b"), "a\\n\\x0d\\x1b[2J\\xc2\\x9b");
}

TEST(Wording, ShellWordsAreQuotedOnlyWhereNeeded) {
  EXPECT_EQ(ShellWord("out/a-1.replay"), "out/a-1.replay");
  EXPECT_EQ(ShellWord(""), "''");
  EXPECT_EQ(ShellWord("it's $(x)"), "'it'\\''s $(x)'");
  EXPECT_EQ(ShellWord("a\n'b"), "$'a\\n\\'b'");
}

TEST(Text, AFindingIsAFewLinesThatEndInItsCommand) {
  const proto::Sweep sweep = OneFailure().sweeps(0);
  EXPECT_EQ(FindingText(sweep, sweep.findings(0), Style()),
            "FAIL demo/buggy  seed 412\n"
            "  has-start: segment 3 has no start   (checks.cc:58)\n"
            "  Shrunk from 214 deviations to 1:\n"
            "    10.004s  dropped  a -> b  Start{}\n"
            "  Replay:  detsim replay 'my out/demo.replay' --trace\n");
}

TEST(Text, ASanitizersReportIsShownFromItsStart) {
  const proto::Sweep sweep = OneFailure().sweeps(0);
  proto::Finding finding = sweep.findings(0);
  finding.set_output("==1==ERROR: AddressSanitizer: heap-use-after-free" + std::string(100, '\n') +
                     "SUMMARY: AddressSanitizer\nShadow bytes\n");
  EXPECT_THAT(FindingText(sweep, finding, Style()),
              AllOf(HasSubstr("heap-use-after-free"), Not(HasSubstr("Shadow bytes"))));
}

TEST(Text, TheTraceLeavesOutWhatWasJustSeen) {
  std::ostringstream out;
  TracePrinter printer(out, Style());
  for (const char* event : {
           "kind: RUN step: 1 node: 'a' task: 'main'",
           "kind: SEND step: 1 node: 'a' task: 'main' peer: 'b' label: 'put' text: 'Put{}'",
           "kind: EXIT step: 1 node: 'a' task: 'main'",
           "kind: DELIVER step: 1 time_ns: 5000000 node: 'b' peer: 'a' label: 'put' text: 'Put{}'",
           "kind: DEVIATION step: 2 time_ns: 5000000 node: 'b' text: 'paused  b' place: 'b.cc:1'",
           "kind: DELIVER step: 2 time_ns: 12000000000 node: 'b' peer: 'a' text: 'Put{}'",
       }) {
    printer.Add(Parsed<proto::Event>(event));
  }
  printer.Finish();
  EXPECT_EQ(out.str(),
            "      time  step  node  task  event\n"
            "    0.000s     1  a     main  -> b  put: Put{}\n"
            "    0.005s     1  b           <- a  put\n"
            ">>  0.005s     2  b           paused  b   (b.cc:1)\n"
            "\n"
            "   12.000s     2  b           <- a  Put{}\n"
            "\n");
}

TEST(Json, AnyTextSurvivesAndSeedsStayExact) {
  const std::string text = "</script> \"a\" \\ \n\t\x01 caf\xc3\xa9";
  proto::Results results = OneFailure();
  proto::Finding& finding = *results.mutable_sweeps(0)->mutable_findings(0);
  finding.mutable_failure()->set_message(text);
  finding.set_seed(UINT64_MAX);
  const std::string json = ResultsJson(results);
  EXPECT_THAT(json, AllOf(HasSubstr("\"seed\": 18446744073709551615,"), Not(HasSubstr("</"))));

  google::protobuf::Struct parsed;
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(json, &parsed).ok());
  const auto& failure = parsed.fields().at("failures").list_value().values(0).struct_value();
  EXPECT_EQ(failure.fields().at("message").string_value(), text);
}

TEST(Junit, UsersTextStaysText) {
  proto::Results results = OneFailure();
  results.mutable_sweeps(0)->mutable_findings(0)->mutable_failure()->set_message(
      "\"></failure>&\x01");
  EXPECT_THAT(ResultsJunit(results, "detsim"),
              AllOf(HasSubstr("message=\"&quot;&gt;&lt;/failure&gt;&amp;\\x01\""),
                    HasSubstr("tests=\"1\" failures=\"1\" errors=\"0\""), Not(HasSubstr("\x01"))));
}

TEST(Junit, AKnownFailureIsSkippedAndAnUnfinishedSweepIsAnError) {
  proto::Results results = OneFailure();
  results.mutable_sweeps(0)->mutable_findings(0)->set_known(true);
  EXPECT_THAT(ResultsJunit(results, "detsim"),
              HasSubstr("tests=\"2\" failures=\"0\" errors=\"0\" skipped=\"1\""));
  results.mutable_sweeps(0)->set_searched(false);
  EXPECT_THAT(ResultsJunit(results, "detsim"), HasSubstr("errors=\"1\""));
}

TEST(Summary, TheGravestOutcomeDecides) {
  proto::Results results = OneFailure();
  EXPECT_EQ(Conclude(results), Conclusion::kFailed);
  results.add_gaps("a shard is missing");
  EXPECT_EQ(Conclude(results), Conclusion::kNoVerdict);
  results.add_errors("the disk is full");
  EXPECT_EQ(Conclude(results), Conclusion::kError);
  results.set_state(proto::Results::INTERRUPTED);
  EXPECT_EQ(Conclude(results), Conclusion::kInterrupted);
}

TEST(Summary, SimulatedTimeCarriesIntoSeconds) {
  proto::Tally total = Parsed<proto::Tally>("simulated_seconds: 1 simulated_nanos: 600000000");
  AddTally(proto::Tally(total), total);
  EXPECT_EQ(total.simulated_seconds(), 3);
  EXPECT_EQ(total.simulated_nanos(), 200'000'000);
}

TEST(Progress, ShowsTheRateTheFailuresAndTheTimeLeft) {
  proto::Sweep sweep = OneFailure().sweeps(0);
  sweep.set_elapsed_ns(2'000'000'000);
  EXPECT_EQ(SweepProgress(sweep, 1648, /*with_bar=*/true),
            "demo/buggy  [###         ] 25%  412 runs  206/s  1 failed  6s left");
}

TEST(Progress, ALogGetsAnOccasionalPlainLine) {
  std::ostringstream out;
  const ProgressLine::Clock::time_point start;
  ProgressLine line(out, /*columns=*/0, start);
  EXPECT_FALSE(line.Due(start + std::chrono::seconds(9)));
  EXPECT_TRUE(line.Due(start + std::chrono::seconds(10)));
  line.Show("halfway");
  line.Clear();
  EXPECT_EQ(out.str(), "halfway\n");
}

}  // namespace
}  // namespace detsim::reports
