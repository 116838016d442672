#include "detsim/internal/trace/tracer.h"

#include <ranges>
#include <vector>

namespace detsim::internal {

static_assert(kKindCount == proto::Deviation::Kind_ARRAYSIZE, "Kind and Deviation.Kind must match");

std::string DescribeSite(const Visit& visit) {
  return Concat("'", visit.label, "'",
                visit.occurrence == 1 ? "" : Concat(" (visit ", visit.occurrence, ")"));
}

void Tracer::Remember(std::uint64_t key, std::uint64_t parent, Verb verb, std::string_view label,
                      std::uint32_t occurrence) {
  std::string text = SiteText(verb, label);
  if (occurrence != 1) text += Concat("#", occurrence);
  paths_.try_emplace(key, PathStep{parent, std::move(text)});
}

std::string Tracer::PathText(std::uint64_t key) const {
  std::vector<const std::string*> steps;
  for (auto step = paths_.find(key); step != paths_.end();
       step = paths_.find(step->second.parent)) {
    steps.push_back(&step->second.text);
  }
  std::string path;
  for (const std::string* step : std::views::reverse(steps)) (path += *step) += '/';
  if (!path.empty()) path.pop_back();
  return path;
}

void Tracer::Record(const Visit& visit, const Outcome& outcome, std::int64_t time,
                    std::string_view description, std::uint64_t other_task) {
  proto::Deviation deviation;
  deviation.set_task(PathText(visit.task));
  deviation.set_site(SiteText(visit.verb, visit.label));
  deviation.set_occurrence(visit.occurrence);
  deviation.set_kind(static_cast<proto::Deviation::Kind>(outcome.kind));
  deviation.set_amount(outcome.amount);
  deviation.set_detail(outcome.detail);
  deviation.set_other_task(PathText(other_task));
  deviation.set_time_ns(time);
  deviation.set_description(AsUtf8(description));
  deviation.set_place(PlaceOf(visit.where));
  recorder_->OnDeviation(deviation);
}

}  // namespace detsim::internal
