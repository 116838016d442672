// Small functions on the names of nodes, tasks and places.

#ifndef DETSIM_INTERNAL_TRACE_NAMES_H_
#define DETSIM_INTERNAL_TRACE_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "detsim/internal/utf8.h"
#include "detsim/label.h"

namespace detsim::internal {

// `*` in the pattern matches any text.
bool MatchesPattern(std::string_view pattern, std::string_view name);

// See Action::role.
std::uint64_t RoleOf(std::string_view name);

// "file:line", or nothing for a default Location. A place in machine code has no line.
std::string PlaceOf(Location where);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TRACE_NAMES_H_
