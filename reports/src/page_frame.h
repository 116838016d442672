#ifndef DETSIM_PAGE_FRAME_H_
#define DETSIM_PAGE_FRAME_H_

#include <string>
#include <string_view>

namespace detsim::reports {

// The markup, style and script of reports/page/ around `json`, which must come from a JsonWriter.
std::string PageAround(std::string_view json);

}  // namespace detsim::reports

#endif  // DETSIM_PAGE_FRAME_H_
