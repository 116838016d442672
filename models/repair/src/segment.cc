#include "detsim/repair/segment.h"

#include <array>
#include <cstddef>

#include "detsim/text.h"

namespace detsim::repair {
namespace {

template <class... Parts>
absl::Status Refuse(const Segment& segment, const Parts&... why) {
  return absl::FailedPreconditionError(Concat("segment ", segment.id, " ", why...));
}

}  // namespace

std::string_view NameOf(RunState state) {
  constexpr std::array<std::string_view, 3> kNames = {"RUNNING", "PAUSED", "DONE"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view NameOf(SegmentState state) {
  constexpr std::array<std::string_view, 3> kNames = {"NOT_STARTED", "RUNNING", "DONE"};
  return kNames.at(static_cast<std::size_t>(state));
}

absl::Status CheckPreconditions(const Segment& segment) {
  if (segment.end && !segment.start) return Refuse(segment, "was given an end but has no start");
  if (segment.end && segment.state != SegmentState::kDone) {
    return Refuse(segment, "has an end but is ", NameOf(segment.state));
  }
  if (segment.state != SegmentState::kNotStarted && !segment.start) {
    return Refuse(segment, "is ", NameOf(segment.state), " but has no start");
  }
  return absl::OkStatus();
}

absl::Status ClearStart(Segment& segment) {
  if (segment.end) return Refuse(segment, "cannot lose its start while it has an end");
  segment.start.reset();
  return absl::OkStatus();
}

Segment FixUpTimes(Segment segment) {
  if (segment.state != SegmentState::kNotStarted && !segment.start) segment.start = 0;
  if (segment.state != SegmentState::kDone) segment.end.reset();
  if (segment.state == SegmentState::kDone && !segment.end) segment.end = segment.start;
  return segment;
}

}  // namespace detsim::repair
