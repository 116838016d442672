// The partitions that a test makes itself.

#include "detsim/script.h"

#include <stdexcept>
#include <utility>

#include "detsim/internal/cluster/engine.h"

namespace detsim {

PartitionSide::PartitionSide(std::initializer_list<std::string_view> patterns)
    : PartitionSide(std::vector<std::string>(patterns.begin(), patterns.end())) {}

PartitionSide::PartitionSide(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {
  if (patterns_.empty()) throw std::logic_error("a partition's side is an empty list");
}

PartitionCut::PartitionCut(internal::Engine& engine, const PartitionSide& from,
                           const PartitionSide& to, bool one_way)
    : engine_(&engine) {
  internal::PartitionSet& partitions = engine.network.partitions();
  internal::Sides sides = partitions.SidesOf(from.patterns_, to.patterns_, one_way);
  engine.tracer.NoteScripted(
      one_way ? internal::Kind::kOneWayPartition : internal::Kind::kPartition,
      engine.scheduler.now(), "partitioned  ", partitions.Describe(sides));
  number_ = partitions.Begin(std::move(sides), internal::kEndOfTime);
}

void PartitionCut::End() const {
  internal::PartitionSet& partitions = engine_->network.partitions();
  const internal::Sides* const sides = partitions.Find(number_);
  if (sides == nullptr) return;
  engine_->tracer.NoteScripted(internal::Kind::kPlain, engine_->scheduler.now(), "reconnected  ",
                               partitions.Describe(*sides));
  partitions.End(number_);
}

}  // namespace detsim
