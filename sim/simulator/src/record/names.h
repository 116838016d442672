// Small functions on the names of nodes, tasks and places.

#ifndef DETSIM_RECORD_NAMES_H_
#define DETSIM_RECORD_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "detsim/label.h"

namespace detsim::internal {

// `*` in the pattern matches any text.
bool MatchesPattern(std::string_view pattern, std::string_view name);

// See Action::role.
std::uint64_t RoleOf(std::string_view name);

// "file:line", or nothing for a default Location. A place in machine code has no line.
std::string PlaceOf(Location where);

// `text` with each byte that is not part of a UTF-8 character written as \xNN. Protobuf strings
// and JSON hold nothing else.
std::string AsUtf8(std::string_view text);

// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t Utf8Length(std::string_view text);

}  // namespace detsim::internal

#endif  // DETSIM_RECORD_NAMES_H_
