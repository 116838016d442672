#include "detsim/internal/project_root.h"

#include "detsim/text.h"

namespace detsim::internal {
namespace {

constinit std::string_view project_root;

}  // namespace

bool SetProjectRoot(std::string_view root) {
  project_root = root.substr(0, root.find_last_not_of('/') + 1);
  return true;
}

std::string_view RelativeToProject(std::string_view path) {
  const bool inside = !project_root.empty() && path.starts_with(project_root) &&
                      path.substr(project_root.size()).starts_with('/');
  return inside ? path.substr(project_root.size() + 1) : path;
}

std::string AbsoluteInProject(std::string_view path) {
  if (project_root.empty() || path.starts_with('/')) return std::string(path);
  return Concat(project_root, "/", path);
}

}  // namespace detsim::internal
