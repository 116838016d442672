// What results add up to.

#ifndef DETSIM_REPORTS_SUMMARY_H_
#define DETSIM_REPORTS_SUMMARY_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "detsim/internal/result.pb.h"

namespace detsim::reports {

// The numbers are the command line's exit statuses.
enum class Conclusion { kPassed = 0, kFailed = 1, kError = 2, kNoVerdict = 3, kInterrupted = 130 };

Conclusion Conclude(const proto::Sweep& sweep);
Conclusion Conclude(const proto::Results& results);
// As JSON gives it: "passed", "no-verdict".
const char* ConclusionName(Conclusion conclusion);

void AddTally(const proto::Tally& part, proto::Tally& total);
void AddSimulatedTime(std::uint64_t seconds, std::uint64_t nanos, proto::Tally& total);

// Whether they are the same bug.
bool SameIdentity(const proto::Failure& a, const proto::Failure& b);

// "scenario/variant". A GoogleTest test has no variant.
std::string SweepName(const proto::SweepSettings& settings);

// Sorted.
std::vector<std::string> NeverReached(const proto::Tally& tally);

template <class Value>
std::map<std::string, Value> Sorted(const google::protobuf::Map<std::string, Value>& map) {
  return {map.begin(), map.end()};
}

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_SUMMARY_H_
