#include "page_frame.h"

namespace detsim::reports {

std::string PageAround(std::string_view json) {
  constexpr std::string_view kMark = "@data@";
  std::string page =
#include "page.inc"
      ;
  return page.replace(page.find(kMark), kMark.size(), json);
}

}  // namespace detsim::reports
