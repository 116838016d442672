// Verdicts in the forms in which they leave a child process.

#ifndef DETSIM_INTERNAL_PROCESS_RUN_RESULT_H_
#define DETSIM_INTERNAL_PROCESS_RUN_RESULT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "detsim/internal/hash.h"
#include "detsim/internal/result.pb.h"
#include "detsim/verdict.h"

namespace detsim::runner {

// How one run ended, whether it gave a Verdict or died.
struct RunResult {
  proto::RunOutcome outcome;
  proto::Tally tally;
  std::string output;  // The end of what its process printed, if that is known.
};

// A Tally without the sometimes-checks, cheap to add to and fit for shared memory.
struct RunSums {
  void Add(const Verdict& verdict);
  proto::Tally ToTally() const;

  std::uint64_t runs = 0;
  std::uint64_t failed = 0;
  std::uint64_t steps = 0;
  std::uint64_t messages = 0;
  std::uint64_t trace_hash = 0;
  internal::Uint128 simulated_ns = 0;
  internal::PerKind<std::uint64_t> deviations;
  internal::PerKind<std::uint64_t> scripted_faults;
};

proto::RunOutcome OutcomeOf(const Verdict& verdict);
proto::Tally TallyOf(const Verdict& verdict);

// Where the tally counts the runs that reach a sometimes-check, or in which a timed wait runs out.
std::uint64_t& CountOfCheck(std::string_view name, proto::Tally& tally);
// Gives the timed waits their source lines.
void NameTimedWaits(proto::Tally& tally);

// Whether the two took the same steps to the same end.
bool SameRun(const proto::RunOutcome& a, const proto::RunOutcome& b);

// "passed after 12 steps, with trace hash 00c0ffee00c0ffee"
std::string DescribeOutcome(const proto::RunOutcome& outcome);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_RUN_RESULT_H_
