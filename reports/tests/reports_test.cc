#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "detsim/internal/utf8.h"
#include "detsim/reports/format.h"
#include "detsim/reports/json.h"
#include "detsim/reports/junit.h"
#include "detsim/reports/progress.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/reports/trace_text.h"
#include "detsim/text.h"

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

TEST(Format, BytesThatAreNotUtf8AreEscaped) {
  EXPECT_EQ(internal::AsUtf8("caf\xc3\xa9 \xf0\x9f\x98\x80\n"), "caf\xc3\xa9 \xf0\x9f\x98\x80\n");
  EXPECT_EQ(internal::AsUtf8("cut \xe2\x82"), "cut \\xe2\\x82");
  EXPECT_EQ(internal::AsUtf8("overlong \xc0\xaf"), "overlong \\xc0\\xaf");
  EXPECT_EQ(internal::AsUtf8("surrogate \xed\xa0\x80"), "surrogate \\xed\\xa0\\x80");
}

TEST(Format, OneLineCannotDriveATerminal) {
  EXPECT_EQ(OneLine("a\n\r\x1b[2J\xc2\x9b"), "a\\n\\x0d\\x1b[2J\\xc2\\x9b");
}

TEST(Format, OneLineChangesOneCharacterOfACommandAndNothingElse) {
  EXPECT_EQ(OneLine(" ::error::x ##[group]"), " :\\x3aerror::x ##\\x5bgroup]");
  EXPECT_EQ(OneLine("\u3000:\u200b:error::#\u200b#[x]"),
            "\u3000:\u200b\\x3aerror::#\u200b#\\x5bx]");
  const std::string harmless = "std::vector a[1] db#2[0] ### title [x] : : caf\u00e9";
  EXPECT_EQ(OneLine(harmless), harmless);
  EXPECT_EQ(ShellWord("a##[b"), "$'a##\\x5bb'");
}

// Sets every text in `message`, and gives each message field and list one element.
void FillWith(const std::string& text, google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->message_type() != nullptr) {
      FillWith(text, field->is_repeated() ? *reflection.AddMessage(&message, field)
                                          : *reflection.MutableMessage(&message, field));
    } else if (field->cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_STRING) {
      field->is_repeated() ? reflection.AddString(&message, field, text)
                           : reflection.SetString(&message, field, text);
    }
  }
}

// All that the reports print, when all that users can name or say is `text`.
std::string EveryReportOf(const std::string& text) {
  proto::Results results;
  FillWith(text, results);
  proto::Sweep sweep = results.sweeps(0);
  sweep.mutable_tally()->set_runs(1);
  sweep.mutable_replay()->set_edited(true);
  sweep.mutable_replay()->set_unused_count(1);
  sweep.mutable_findings(0)->set_shrinking(proto::Finding::SHRUNK);
  sweep.mutable_findings(0)->set_operation_count(1);
  std::ostringstream out;
  out << SweepText(sweep, {.program = text, .test = text});
  sweep.clear_replay();
  sweep.mutable_findings(0)->clear_replay_file();
  out << SweepText(sweep, {.program = text}) << SweepProgress(sweep, 1, /*with_bar=*/false) << '\n'
      << ResultsJson(results) << ResultsJunit(results, text);
  TracePrinter printer(out, Style());
  proto::Event event = sweep.divergence().before(0);
  for (int kind = proto::Event::Kind_MIN; kind <= proto::Event::Kind_MAX; ++kind) {
    event.set_kind(static_cast<proto::Event::Kind>(kind));
    printer.Add(event);
  }
  printer.Finish();
  return out.str();
}

TEST(Text, UsersTextIsNoCommandToACiSystem) {
  for (const char* command :
       {"::error::x", " \t::stop-commands::x", "##[error]x", "a ##vso[task.complete]",
        "##teamcity[buildStatus]", "section_start:1:x\r\x1b[0K", "[[ATTACHMENT|file]]",
        "[  SKIPPED ]"}) {
    const std::vector<std::string> lines =
        absl::StrSplit(EveryReportOf(Concat(command, "\n", command, "\r", command)), '\n');
    for (const std::string& line : lines) {
      ASSERT_THAT(line, Not(::testing::ContainsRegex("^[ \t]*::|##[a-z]*\\[|\r|\x1b|"
                                                     "\\[\\[ATTACHMENT|\\[  SKIPPED")));
    }
  }
}

TEST(Format, ShellWordsAreQuotedOnlyWhereNeeded) {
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
  const std::string text = "</script> \"a\" \\ \n\t\x01 caf\xc3\xa9 ##[error]";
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

TEST(Junit, AClassNameHasNoDotForJenkinsToSplitAt) {
  proto::Results results = OneFailure();
  results.mutable_sweeps(0)->mutable_settings()->set_variant("reaper-1.0.0");
  EXPECT_THAT(ResultsJunit(results, "detsim"),
              AllOf(HasSubstr("<testsuite name=\"demo/reaper-1.0.0\""),
                    HasSubstr("classname=\"demo/reaper-1_0_0\"")));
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

TEST(Summary, FindingsOfOneBugMergeIntoThatOfTheLowestSeed) {
  auto sweep = Parsed<proto::Sweep>("findings { seed: 5 count: 1 failure { invariant: 'a' } }");
  FindingIndex index(sweep);
  for (const char* part : {"seed: 9 count: 2 failure { invariant: 'a' message: 'later' }",
                           "seed: 2 count: 1 failure { invariant: 'a' place: 'elsewhere' }",
                           "seed: 3 count: 4 failure { invariant: 'a' message: 'first' }"}) {
    index.Merge(Parsed<proto::Finding>(part));
  }
  index.SortBySeed();
  ASSERT_EQ(sweep.findings_size(), 2);
  EXPECT_EQ(sweep.findings(0).failure().place(), "elsewhere");
  EXPECT_EQ(sweep.findings(1).failure().message(), "first");
  EXPECT_EQ(sweep.findings(1).count(), 7);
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
