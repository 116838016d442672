// Judges how much an action bears on a failure, from the trace and the failure's message alone.

#ifndef DETSIM_EXPLAIN_RELEVANCE_H_
#define DETSIM_EXPLAIN_RELEVANCE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "explain/actions.h"

namespace detsim::explain {

// Scores are points, of which an action that is worth a line has about 20.
class Relevance {
 public:
  Relevance(const Timeline& here, const Timeline& twin, std::string_view failure_message);

  // For an action of either run: what sort it is, and which of the failure's names and objects it
  // touches.
  int Of(const Action& action) const;
  // Whether it touches any of them.
  bool Touches(const Action& action) const;
  // For an action of the failing run: how directly the failure follows from it.
  int Nearness(std::size_t index) const;

  // The rarest of the failure's names that it holds, or nothing.
  std::string_view BestName(const Action& action) const;
  // Whether it holds one of the failure's names.
  bool IsTelling(std::string_view word) const;

 private:
  int CluesIn(const Action& action) const;

  std::map<std::string, int> clues_;  // The message's terms. A rare one is worth more.
  std::set<std::uint64_t> objects_;
  std::vector<int> distances_;  // Back from the failure, or -1.
};

}  // namespace detsim::explain

#endif  // DETSIM_EXPLAIN_RELEVANCE_H_
