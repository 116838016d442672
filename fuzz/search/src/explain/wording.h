// Puts actions and their differences into words.

#ifndef DETSIM_EXPLAIN_WORDING_H_
#define DETSIM_EXPLAIN_WORDING_H_

#include <cstddef>
#include <string>

#include "explain/actions.h"
#include "explain/phrases.h"

namespace detsim::explain {

inline constexpr std::size_t kPayloadWidth = 130;

// "reaper/listener -> storage  read: Select{...} => Rows{...}", with each payload in about `width`.
std::string DescribeAction(const Action& action, IsTelling is_telling,
                           std::size_t width = kPayloadWidth);

// The same, with the twin's values beside those that differ.
std::string DescribeChange(const Action& here, const Action& twin, bool times_matter,
                           IsTelling is_telling);

}  // namespace detsim::explain

#endif  // DETSIM_EXPLAIN_WORDING_H_
