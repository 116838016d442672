// What results add up to.

#ifndef DETSIM_REPORTS_SUMMARY_H_
#define DETSIM_REPORTS_SUMMARY_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "detsim/internal/result.pb.h"

namespace detsim::reports {

// The numbers are the command line's exit statuses.
enum class Conclusion { kPassed = 0, kFailed = 1, kError = 2, kNoVerdict = 3, kInterrupted = 130 };

Conclusion Conclude(const proto::Sweep& sweep);
Conclusion Conclude(const proto::Results& results);
// As JSON gives it: "passed", "no-verdict".
const char* ConclusionName(Conclusion conclusion);

// If so, it was too short to say which sometimes-checks are out of reach.
bool StoppedAtFailure(const proto::Sweep& sweep);

void AddTally(const proto::Tally& part, proto::Tally& total);

// Whether they are the same bug.
bool SameIdentity(const proto::Failure& a, const proto::Failure& b);

// Adds findings to a sweep, each in logarithmic time. While it lives, nothing else may add or
// remove the sweep's findings, or change their identities.
class FindingIndex {
 public:
  explicit FindingIndex(proto::Sweep& sweep);

  // Gives the sweep's finding of that bug. It sums the counts, and keeps the lower seed's finding.
  proto::Finding& Merge(const proto::Finding& part);
  // Call this once, after merging. References to the findings stay valid.
  void SortBySeed();

 private:
  proto::Sweep& sweep_;
  std::map<std::pair<std::string, std::string>, proto::Finding*> by_identity_;
};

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
