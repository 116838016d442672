#include "detsim/reports/json.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "detsim/reports/explanation_text.h"
#include "detsim/reports/json_writer.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

void WriteTallyFields(const proto::Tally& tally, JsonWriter& json) {
  json.Key("runs").Number(tally.runs());
  json.Key("failed").Number(tally.failed());
  json.Key("simulated_seconds")
      .Literal(absl::StrFormat("%d.%09d", tally.simulated_seconds(), tally.simulated_nanos()));
  json.Key("trace_hash").String(HashText(tally.trace_hash()));
  json.Key("steps").Number(tally.steps());
  json.Key("messages").Number(tally.messages());
  json.Key("faults").Numbers(Sorted(tally.faults()));
}

void WriteSubjectFields(const proto::SweepSettings& settings, JsonWriter& json) {
  json.Key("scenario").String(settings.scenario());
  json.Key("variant").String(settings.variant());
}

void WriteFinding(const proto::Sweep& sweep, const proto::Finding& finding, JsonWriter& json) {
  const proto::Failure& failure = finding.failure();
  json.Object([&] {
    WriteSubjectFields(sweep.settings(), json);
    json.Key("seed").Number(finding.seed());
    json.Key("invariant").String(failure.invariant());
    json.Key("message").String(failure.message());
    json.Key("place").String(failure.place());
    json.Key("node").String(failure.node());
    json.Key("task").String(failure.task());
    json.Key("step").Number(finding.steps());
    json.Key("count").Number(finding.count());
    json.Key("known").Bool(finding.known());
    json.Key("deviations").Number(finding.deviation_count());
    json.Key("original_deviations").Number(finding.original_deviation_count());
    json.Key("scripted_faults").Number(finding.scripted_fault_count());
    json.Key("operations").Number(finding.operation_count());
    json.Key("original_operations").Number(finding.original_operation_count());
    json.Key("trace_hash").String(HashText(finding.trace_hash()));
    json.Key("replay_file").String(finding.replay_file());
    json.Key("report_file").String(finding.report_file());
    json.Key("backtrace").Strings(failure.backtrace());
    json.Key("output").String(finding.output());
  });
}

void WriteReplayFields(const proto::ReplayFit& fit, JsonWriter& json) {
  json.Key("replay_file").String(fit.file());
  json.Key("exact").Bool(!fit.other_build() && !fit.other_variant() && !fit.edited());
  json.Key("unused_deviations").Number(fit.unused_count());
  json.Key("nearby_runs").Number(fit.nearby_runs());
  json.Key("fresh_runs").Number(fit.fresh_runs());
  json.Key("nearby_fitted").Number(fit.nearby_fitted());
}

void WriteSweep(const proto::Sweep& sweep, JsonWriter& json) {
  json.Object([&] {
    WriteSubjectFields(sweep.settings(), json);
    json.Key("result").String(ConclusionName(Conclude(sweep)));
    json.Key("parameters").Numbers(Sorted(sweep.settings().parameters()));
    if (sweep.has_replay()) {
      WriteReplayFields(sweep.replay(), json);
    } else {
      json.Key("strategy").String(sweep.settings().strategy());
      json.Key("first_seed").Number(sweep.settings().first_seed());
      json.Key("last_seed").Number(sweep.settings().last_seed());
    }
    WriteTallyFields(sweep.tally(), json);
    json.Key("sometimes").Numbers(Sorted(sweep.tally().sometimes()));
    json.Key("timeouts").Numbers(Sorted(sweep.tally().timeouts()));
  });
}

// "only-here"
std::string EnumWord(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(std::string(name)), {{"_", "-"}});
}

void WriteDifference(const proto::Difference& difference, JsonWriter& json) {
  json.Object([&] {
    json.Key("kind").String(EnumWord(proto::Difference::Kind_Name(difference.kind())));
    json.Key("step").Number(difference.step());
    json.Key("time_ns").Number(difference.time_ns());
    json.Key("node").String(difference.node());
    json.Key("task").String(difference.task());
    json.Key("text").String(
        Concat(DifferenceWords(difference.kind()), ": ",
               absl::StrReplaceAll(difference.text(), {{"\n  ", " "}, {"\n", " "}})));
    json.Key("place").String(difference.place());
    json.Key("count").Number(difference.count());
  });
}

void WriteExplanationFields(const proto::Explanation& explanation, JsonWriter& json) {
  json.Key("causes").Array([&] {
    for (const proto::Cause& cause : explanation.causes()) {
      json.Object([&] {
        json.Key("kind").String(EnumWord(proto::Cause::Kind_Name(cause.kind())));
        json.Key("description").String(cause.description());
        json.Key("twin").String(EnumWord(proto::Cause::Twin_Name(cause.twin())));
        json.Key("differences").Array([&] {
          for (const proto::Difference& each : cause.differences()) WriteDifference(each, json);
        });
      });
    }
  });
  json.Key("chances").Array([&] {
    for (const proto::Chance& chance : explanation.chances()) {
      json.Object([&] {
        json.Key("step").Number(chance.step());
        json.Key("time_ns").Number(chance.time_ns());
        json.Key("runs").Number(chance.runs());
        json.Key("failed").Number(chance.failed());
      });
    }
  });
  const proto::Chance* const from = InevitableFrom(explanation);
  json.Key("inevitable_step").Literal(from != nullptr ? std::to_string(from->step()) : "null");
  json.Key("notes").Strings(explanation.notes());
}

// `explanation` is optional.
std::string JsonOfResults(const proto::Results& results, const proto::Explanation* explanation) {
  proto::Tally total;
  std::vector<std::string> problems(results.errors().begin(), results.errors().end());
  problems.insert(problems.end(), results.gaps().begin(), results.gaps().end());
  for (const proto::Sweep& sweep : results.sweeps()) {
    AddTally(sweep.tally(), total);
    std::ranges::move(ProblemsOf(sweep), std::back_inserter(problems));
  }
  JsonWriter json;
  json.Object([&] {
    json.Key("result").String(ConclusionName(Conclude(results)));
    WriteTallyFields(total, json);
    json.Key("failures").Array([&] {
      for (const proto::Sweep& sweep : results.sweeps()) {
        for (const proto::Finding& finding : sweep.findings()) WriteFinding(sweep, finding, json);
      }
    });
    json.Key("problems").Strings(problems);
    json.Key("sweeps").Array([&] {
      for (const proto::Sweep& sweep : results.sweeps()) WriteSweep(sweep, json);
    });
    if (explanation != nullptr) WriteExplanationFields(*explanation, json);
  });
  return std::move(json).Finish();
}

}  // namespace

std::string ResultsJson(const proto::Results& results) { return JsonOfResults(results, nullptr); }

std::string ExplanationJson(const proto::Results& results) {
  const bool failed = !results.sweeps().empty() && !results.sweeps(0).findings().empty();
  return JsonOfResults(results, failed ? &results.sweeps(0).findings(0).explanation()
                                       : &proto::Explanation::default_instance());
}

}  // namespace detsim::reports
