#include "page_explanation.h"

#include "detsim/reports/explanation_text.h"

namespace detsim::reports {
namespace {

void WriteSideFields(const auto& side, JsonWriter& json) {
  json.Key("step").Number(side.step());
  json.Key("time").Number(side.time_ns());
  json.Key("node").String(side.node());
  json.Key("text").String(side.text());
}

void WriteTwinRow(const proto::TwinRow& row, JsonWriter& json) {
  if (row.has_here()) json.Key("here").Object([&] { WriteSideFields(row.here(), json); });
  if (row.has_twin()) json.Key("twin").Object([&] { WriteSideFields(row.twin(), json); });
  json.Key("kind").String(DifferenceWords(row.kind()));
  json.Key("difference").Number(row.difference());
  json.Key("leftOut").Number(row.left_out());
}

void WritePageCause(const proto::Cause& cause, JsonWriter& json) {
  json.Key("heading").String(CauseHeading(cause));
  json.Key("twin").String(TwinWords(cause));
  json.Key("twinEnd").String(
      cause.twin() == proto::Cause::PASSES ? "passes" : "fails " + cause.twin_invariant());
  json.Key("differences").Array([&] {
    for (const proto::Difference& each : cause.differences()) {
      json.Object([&] {
        WriteSideFields(each, json);
        json.Key("kind").String(DifferenceWords(each.kind()));
        json.Key("place").String(each.place());
        json.Key("count").Number(each.count());
      });
    }
  });
  json.Key("rows").Array([&] {
    for (const proto::TwinRow& row : cause.rows()) json.Object([&] { WriteTwinRow(row, json); });
  });
}

}  // namespace

void WritePageExplanation(const proto::Explanation& explanation, JsonWriter& json) {
  const proto::Cause* const best = ClearestCause(explanation);
  int clearest = 0;
  json.Key("causes").Array([&] {
    for (int i = 0; i < explanation.causes_size(); ++i) {
      json.Object([&] { WritePageCause(explanation.causes(i), json); });
      if (&explanation.causes(i) == best) clearest = i;
    }
  });
  json.Key("clearest").Number(clearest);
  json.Key("chances").Array([&] {
    for (const proto::Chance& chance : explanation.chances()) {
      json.Object([&] {
        json.Key("step").Number(chance.step());
        json.Key("time").Number(chance.time_ns());
        json.Key("runs").Number(chance.runs());
        json.Key("failed").Number(chance.failed());
      });
    }
  });
  const proto::Chance* const from = InevitableFrom(explanation);
  json.Key("inevitableStep").Number(from != nullptr ? from->step() : 0);
  json.Key("inevitability").Strings(InevitabilityWords(explanation));
  json.Key("notes").Strings(explanation.notes());
}

}  // namespace detsim::reports
