// Places are relative to the user's project, so that they are the same in every checkout. The build
// says where that is. Unlike -fmacro-prefix-map, this leaves the user's own __FILE__ alone.

#ifndef DETSIM_INTERNAL_PROJECT_ROOT_H_
#define DETSIM_INTERNAL_PROJECT_ROOT_H_

#include <string>
#include <string_view>

namespace detsim::internal {

// `root` lives as long as the process. Returns true.
bool SetProjectRoot(std::string_view root);

// For a path, or a place that begins with one. Each leaves alone what it does not apply to.
std::string_view RelativeToProject(std::string_view path);
std::string AbsoluteInProject(std::string_view path);

#ifdef DETSIM_PROJECT_ROOT
inline const bool kProjectRootIsSet = SetProjectRoot(DETSIM_PROJECT_ROOT);
#endif

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_PROJECT_ROOT_H_
