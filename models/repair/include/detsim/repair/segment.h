#ifndef DETSIM_REPAIR_SEGMENT_H_
#define DETSIM_REPAIR_SEGMENT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace detsim::repair {

using RunId = std::uint32_t;
using SegmentId = std::uint32_t;  // Unique across runs.
using Millis = std::int64_t;      // Since the Unix epoch.

enum class RunState { kRunning, kPaused, kDone };
enum class SegmentState { kNotStarted, kRunning, kDone };

// As stored: "RUNNING".
std::string_view NameOf(RunState state);
std::string_view NameOf(SegmentState state);

struct Run {
  RunId id = 0;
  RunState state = RunState::kRunning;
};

// The piece of a run that one repair command covers.
struct Segment {
  RunId run = 0;
  SegmentId id = 0;
  std::uint32_t range = 0;  // The token range that it lies in. See Ring.
  SegmentState state = SegmentState::kNotStarted;
  std::optional<std::string> coordinator;
  std::optional<Millis> start;
  std::optional<Millis> end;
  std::int64_t fail_count = 0;

  friend bool operator==(const Segment&, const Segment&) = default;
};

// Fails with FAILED_PRECONDITION at the first of these that `segment` breaks:
//
//   P1  an end requires a start
//   P2  an end requires DONE
//   P3  RUNNING and DONE require a start
absl::Status CheckPreconditions(const Segment& segment);

// Fails with FAILED_PRECONDITION if `segment` has an end (P4).
absl::Status ClearStart(Segment& segment);

// What the migrations' fix-up makes of a row. The result meets the preconditions.
Segment FixUpTimes(Segment segment);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_SEGMENT_H_
