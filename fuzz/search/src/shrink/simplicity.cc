#include "shrink/simplicity.h"

#include <bit>
#include <cstdlib>

#include "shrink/message_edits.h"

namespace detsim::internal {
namespace {

// How much a reader must keep in mind about a fault.
std::uint64_t SeverityOf(const proto::Deviation& deviation) {
  switch (deviation.kind()) {
    case proto::Deviation::DROP:
    case proto::Deviation::CHOICE:
    case proto::Deviation::REORDER:
      return 0;
    case proto::Deviation::PAUSE:
    case proto::Deviation::ONE_WAY_PARTITION:
      return deviation.detail() == 0 ? 2 : 3;
    case proto::Deviation::CRASH:
    case proto::Deviation::PARTITION:
      return deviation.detail() == 0 ? 4 : 5;
    case proto::Deviation::POWER_LOSS:
      return deviation.detail() == 0 ? 6 : 7;
    case proto::Deviation::TORN_WRITE:
      return deviation.detail() == 0 ? 3 : 4;
    case proto::Deviation::LOST_CHANGE:
    case proto::Deviation::DISK_FULL:
    case proto::Deviation::CORRUPTION:
      return deviation.detail() == 0 ? 1 : 2;
    default:
      return 1;
  }
}

absl::uint128 WeightOfWorkload(const Workload& workload, Grain grain) {
  absl::uint128 weight = workload.setup != nullptr ? WeightOf(*workload.setup, grain) : 0;
  for (const Operation& operation : workload.operations) weight += WeightOf(*operation.body, grain);
  return weight;
}

}  // namespace

Complexity ComplexityOf(const Plan& plan) {
  std::uint64_t severity = 0;
  std::uint64_t visits = 0;
  std::uint64_t lengths = 0;
  for (const proto::Deviation& deviation : plan.deviations) {
    severity += SeverityOf(deviation);
    visits += deviation.occurrence();
    // In microseconds, which the sum has room for.
    const auto size = static_cast<std::uint64_t>(std::abs(deviation.amount()));
    lengths += size / 1000 + std::bit_width(size);
  }
  const std::uint64_t noise = (plan.noise.latency ? 1 : 0) + (plan.noise.random ? 1 : 0);
  return {plan.deviations.size(),
          plan.workload.operations.size(),
          noise,
          severity,
          WeightOfWorkload(plan.workload, Grain::kCoarse),
          visits,
          lengths,
          WeightOfWorkload(plan.workload, Grain::kFine)};
}

std::uint64_t FingerprintOf(const Plan& plan) {
  std::uint64_t hash =
      Mix(plan.noise.seed, (plan.noise.latency ? 1 : 0) + (plan.noise.random ? 2 : 0));
  const auto add = [&hash](std::string_view text) { hash = Mix(hash, HashName(text)); };
  // Unlike the wire format, the text sorts maps.
  if (plan.workload.setup != nullptr) add(plan.workload.setup->ShortDebugString());
  for (const Operation& operation : plan.workload.operations) {
    hash = Mix(hash, operation.id);
    add(operation.body->ShortDebugString());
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
