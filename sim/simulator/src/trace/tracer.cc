#include "detsim/internal/trace/tracer.h"

#include <utility>
#include <vector>

#include "absl/strings/str_join.h"

namespace detsim::internal {

static_assert(kKindCount == proto::Deviation::Kind_ARRAYSIZE, "Kind and Deviation.Kind must match");

std::string DescribeSite(const Visit& visit) {
  return Concat("'", visit.label, "'",
                visit.occurrence == 1 ? "" : Concat(" (visit ", visit.occurrence, ")"));
}

void Tracer::AddPath(const Visit& visit) {
  std::string text = SiteText(visit.verb, visit.label);
  if (visit.occurrence != 1) text += Concat("#", visit.occurrence);
  paths_.try_emplace(visit.key, PathStep{visit.task, std::move(text)});
}

std::string Tracer::PathText(std::uint64_t key) const {
  std::vector<absl::string_view> steps;
  for (auto step = paths_.find(key); step != paths_.end();
       step = paths_.find(step->second.parent)) {
    steps.emplace_back(step->second.text);
  }
  return absl::StrJoin(steps.rbegin(), steps.rend(), "/");
}

std::size_t Tracer::Record(const Visit& visit, const Outcome& outcome, std::int64_t time,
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
  if (outcome.open_ended) open_holds_[visit.key] = {recorded_, std::move(deviation)};
  return recorded_++;
}

void Tracer::RecordShortened(std::uint64_t key, std::int64_t amount) {
  auto& [index, deviation] = open_holds_.at(key);
  std::string& words = *deviation.mutable_description();
  const std::string longest = Concat(" ", Duration(deviation.amount()));
  if (const std::size_t at = words.find(longest); at != std::string::npos) {
    words.replace(at, longest.size(), Concat(" ", Duration(amount)));
  }
  deviation.set_amount(amount);
  recorder_->OnShortened(index, deviation);
}

void Tracer::RecordScripted(Kind kind, std::int64_t time, std::string_view description) {
  proto::Deviation fault;
  fault.set_kind(static_cast<proto::Deviation::Kind>(kind));
  fault.set_time_ns(time);
  fault.set_description(AsUtf8(description));
  recorder_->OnScriptedFault(fault);
}

}  // namespace detsim::internal
