// How Reaper's records lie in Cassandra.

#ifndef DETSIM_REPAIR_SCHEMA_H_
#define DETSIM_REPAIR_SCHEMA_H_

#include <array>
#include <string_view>

#include "detsim/cassandra/row.h"
#include "detsim/cassandra/statement.h"
#include "detsim/repair/segment.h"

namespace detsim::repair {

inline constexpr std::string_view kRuns = "reaper.runs";              // By run.
inline constexpr std::string_view kSegments = "reaper.segments";      // By run, then segment.
inline constexpr std::string_view kLeases = "reaper.leases";          // By segment.
inline constexpr std::string_view kProcesses = "reaper.processes";    // By process.
inline constexpr std::string_view kMigrations = "reaper.migrations";  // By script number.
inline constexpr std::array kTables = {kRuns, kSegments, kLeases, kProcesses, kMigrations};

// The number that a key holds, or 0.
std::uint32_t NumberIn(std::string_view key);

// Neither checks preconditions. A cell that is missing or malformed reads as its default.
Run DecodeRun(const cassandra::Row& row);
Segment DecodeSegment(const cassandra::Row& row);

cassandra::Write WriteOf(const Run& run);
// Applies only while the run is in state `from`.
cassandra::Write TransitionOf(RunId run, RunState from, RunState to);

// Overwrites every column, but leaves a stored end in place unless `segment` has one or
// `clear_end` is set.
cassandra::Write WriteOf(const Segment& segment, bool clear_end = true);
// Overwrites the start and the end alone.
cassandra::Write WriteOfTimes(const Segment& segment);
// A condition that holds until someone starts, advances or postpones the segment.
cassandra::Cells Unchanged(const Segment& segment);

// Records that a migration script has run.
cassandra::Write WriteOfScript(int script);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_SCHEMA_H_
