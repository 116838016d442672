#ifndef DETSIM_INTERNAL_FORMATS_BUILD_ID_H_
#define DETSIM_INTERNAL_FORMATS_BUILD_ID_H_

#include <string>
#include <string_view>

namespace detsim::runner {

// "1.1.0"
std::string_view Version();

// Identifies the code of this program and of its own shared libraries: "1.1.0+00c0ffee00c0ffee".
// System libraries are left out, so that machines at different patch levels can share a sweep.
const std::string& BuildId();

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_BUILD_ID_H_
