// The faults that a search may inject, for Sim::Allow:
//
//   sim.Allow(MessageLoss() | Delays().UpTo(2min) | Crashes("server-*"));
//
// Each takes a pattern of node names, in which `*` matches any text. A network fault applies to
// messages from or to a matching node, but never to those that a node sends itself. Each run
// switches on its own subset of what is allowed, at its own rates.

#ifndef DETSIM_FAULTS_H_
#define DETSIM_FAULTS_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "detsim/internal/kinds.h"
#include "detsim/time.h"

namespace detsim {

class Faults;

namespace internal {

struct FaultRule {
  Kind kind;
  std::string nodes;
  std::int64_t limit;  // The largest Outcome::amount.
  std::int64_t least = 0;
  std::string after = {};  // A milestone's name, or empty for a fault that may strike at any time.
};

Faults FaultOf(Kind kind, std::string_view nodes,
               std::int64_t limit = Duration(std::chrono::minutes(1)).count());

}  // namespace internal

class [[nodiscard]] Faults {
 public:
  Faults() = default;

  // The longest that each of these faults lasts, or the furthest that a clock is off. The default
  // is a minute. Set it past the longest timeout under test.
  Faults UpTo(Duration longest) const;
  // As UpTo, and none is shorter than `shortest`, even once it has been shrunk.
  Faults Between(Duration shortest, Duration longest) const;

  // Aims these faults: they strike only a node that has just passed this Env::Milestone, at once or
  // within ten times the longest latency, and a search tries them there often. A second call adds a
  // second milestone. Throws for ClockOffsets and ClockDrift, which are settled at the start.
  Faults After(std::string_view milestone) const;

  friend Faults operator|(Faults a, const Faults& b);

 private:
  friend class Sim;
  friend Faults internal::FaultOf(internal::Kind kind, std::string_view nodes, std::int64_t limit);

  std::vector<internal::FaultRule> rules_;
};

Faults MessageLoss(std::string_view nodes = "*");
// A message arrives a second time, later.
Faults Duplicates(std::string_view nodes = "*");
// A message arrives late, and so after others that were sent after it.
Faults Delays(std::string_view nodes = "*");
// For a while no message passes between two sides, including those already on their way.
Faults Partitions(std::string_view nodes = "*");
// For a while no message passes from one side to the other, while those coming back still do.
Faults OneWayPartitions(std::string_view nodes = "*");
// For a while the node is cut off from all others, or only from the other servers.
Faults Isolation(std::string_view nodes = "*");

// The process is killed, and restarted after a while. Clients never crash.
Faults Crashes(std::string_view nodes = "*");
// The machine loses power, and starts again after a while. Its peers hear nothing, and what it had
// not synced to its disk may be lost or torn. Clients never lose power.
Faults PowerLosses(std::string_view nodes = "*");
// No task of the node runs for a while, as in a long garbage collection. Its clocks go on.
Faults Pauses(std::string_view nodes = "*");
// One task is late in going on from a wait, a lock or a named point.
Faults Stalls(std::string_view nodes = "*");

// A read, write or truncation of a file fails with an I/O error.
Faults DiskErrors(std::string_view nodes = "*");
// A sync fails. The writes that it covered can still be read, but are gone after a power loss.
Faults SyncFailures(std::string_view nodes = "*");
// For a while, no file can be created or grow.
Faults FullDisks(std::string_view nodes = "*");
// A stored bit flips, and a read returns it with no error.
Faults DiskCorruption(std::string_view nodes = "*");

// The wall clock is off from the start.
Faults ClockOffsets(std::string_view nodes = "*");
// The wall clock is suddenly set, forwards or backwards, to another offset from the true time.
Faults ClockJumps(std::string_view nodes = "*");
// The two clocks run fast or slow, by at most 100,000 parts per million. UpTo does not apply.
Faults ClockDrift(std::string_view nodes = "*", int parts_per_million = 500);

}  // namespace detsim

#endif  // DETSIM_FAULTS_H_
