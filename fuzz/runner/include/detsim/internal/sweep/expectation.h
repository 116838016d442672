// Checks that a variant behaves as its scenario says it does.

#ifndef DETSIM_INTERNAL_SWEEP_EXPECTATION_H_
#define DETSIM_INTERNAL_SWEEP_EXPECTATION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "detsim/internal/result.pb.h"
#include "detsim/internal/sweep/sweep.h"
#include "detsim/scenario.h"

namespace detsim::runner {

// How many seeds a variant that should pass is given at first.
inline constexpr std::uint64_t kShortSweep = 2000;

// `sweep` is new, and its range of seeds is the most that may be used.
//
// A faulty variant is searched for its defining invariant, past other failures. Any other gets a
// short sweep. The default variant's is extended while a declared sometimes-check is unreached.
void SweepForExpectation(const internal::Subject& subject, const Variant& variant,
                         SweepOptions options, proto::Sweep& sweep);

struct Expectation {
  const proto::Finding* caught = nullptr;  // The defining invariant, recorded and replayed.
  std::vector<std::string> others;         // The other invariants that broke, sorted.
  std::vector<const proto::Finding*> unlisted;
  std::vector<std::string> unreached;
  bool missed = false;  // The variant is faulty, and was not caught.

  bool holds() const { return !missed && unlisted.empty() && unreached.empty(); }
};

Expectation JudgeExpectation(const Scenario& scenario, const Variant& variant,
                             const proto::Sweep& sweep);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_SWEEP_EXPECTATION_H_
