#include "shrink/simplicity.h"

#include <bit>
#include <cstdlib>

#include "detsim/internal/message_text.h"
#include "shrink/message_edits.h"

namespace detsim::internal {
namespace {

absl::uint128 WeightOfWorkload(const Workload& workload, Grain grain) {
  absl::uint128 weight = workload.setup != nullptr ? WeightOf(*workload.setup, grain) : 0;
  for (const Operation& operation : workload.operations) weight += WeightOf(*operation.body, grain);
  return weight;
}

}  // namespace

Complexity ComplexityOf(const Plan& plan) {
  Complexity total{
      .deviations = plan.deviations.size(),
      .operations = plan.workload.operations.size(),
      .noise_streams = (plan.noise.latency ? 1U : 0U) + (plan.noise.random ? 1U : 0U),
      .coarse_weight = static_cast<Uint128>(WeightOfWorkload(plan.workload, Grain::kCoarse)),
      .fine_weight = static_cast<Uint128>(WeightOfWorkload(plan.workload, Grain::kFine))};
  for (const proto::Deviation& deviation : plan.deviations) {
    total.severity += TraitsOf(deviation).severity + (deviation.detail() != 0 ? 1 : 0);
    total.visits += deviation.occurrence();
    // In microseconds, which the sum has room for.
    const auto size = static_cast<std::uint64_t>(std::abs(deviation.amount()));
    total.amounts += size / 1000 + std::bit_width(size);
  }
  return total;
}

std::uint64_t FingerprintOf(const Plan& plan) {
  std::uint64_t hash =
      Mix(plan.noise.seed, (plan.noise.latency ? 1 : 0) + (plan.noise.random ? 2 : 0));
  const auto add = [&hash](std::string_view text) { hash = Mix(hash, HashName(text)); };
  // Unlike the wire format, the text sorts maps.
  if (plan.workload.setup != nullptr) add(MessageText(*plan.workload.setup));
  for (const Operation& operation : plan.workload.operations) {
    hash = Mix(hash, operation.id);
    add(MessageText(*operation.body));
  }
  for (const proto::Deviation& deviation : plan.deviations) {
    add(deviation.task());
    add(deviation.site());
    add(deviation.other_task());
    hash = Mix(Mix(hash + deviation.occurrence(), deviation.amount()) + deviation.kind(),
               deviation.detail());
  }
  return hash;
}

}  // namespace detsim::internal
