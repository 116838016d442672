// Reads and shortens the text of payloads and logs. It knows no format: text is words, of which
// "name: value" and "name=value" are fields, as protobuf's text format and most logs write them.

#ifndef DETSIM_EXPLAIN_PHRASES_H_
#define DETSIM_EXPLAIN_PHRASES_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace detsim::explain {

// Writes each reading of a wall clock, from seconds to nanoseconds, as a time of the run:
// "@1.250s".
std::string WithRunTimes(std::string_view text);

// Blanks those times, dates and durations, so that a shift in time changes nothing.
std::string WithoutTimes(std::string_view text);

// Also blanks numbers too long to be anything but an id, a hash or a monotonic clock's reading.
std::string WithoutTimesOrIds(std::string_view text);

// Its names and words in lower case, sorted, each once. "a/b_1.c" gives itself, "a", "b_1" and "c".
// A number is also joined to the word before it: "slot 8", "slot: 8" and "slot=8" give "slot-8".
std::vector<std::string> TermsIn(std::string_view text);

// The terms that one has and the other lacks, but for times and ids. Sorted.
std::vector<std::string> TermsOfOneOnly(std::string_view a, std::string_view b);

// The share of their terms that both have, from 0 to 100.
int Likeness(const std::vector<std::string>& a, const std::vector<std::string>& b);

// Says of a word whether the reader needs it.
using IsTelling = absl::FunctionRef<bool(std::string_view word)>;

// `text` in about `width` characters. Words that are left out become "...", the telling ones last.
std::string Shortened(std::string_view text, std::size_t width, IsTelling is_telling);

// `here`, shortened likewise, with the fields in which `twin` differs: "state: [DONE | twin: NEW]".
std::string Contrasted(std::string_view here, std::string_view twin, bool times_matter,
                       std::size_t width, IsTelling is_telling);

}  // namespace detsim::explain

#endif  // DETSIM_EXPLAIN_PHRASES_H_
