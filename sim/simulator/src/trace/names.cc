#include "detsim/internal/trace/names.h"

#include "detsim/internal/project_root.h"
#include "detsim/text.h"

namespace detsim::internal {

bool MatchesPattern(std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  for (;;) {
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    if (star == std::string_view::npos) return name.ends_with(pattern);
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
  }
}

std::uint64_t RoleOf(std::string_view name) {
  std::uint64_t role = 0;
  for (const char c : name) {
    if (c < '0' || c > '9') role = role * 131 + static_cast<unsigned char>(c);
  }
  return Scramble(role + 1);
}

std::string PlaceOf(Location where) {
  if (where.line() == 0) return AsUtf8(RelativeToProject(where.file_name()));
  return AsUtf8(Concat(RelativeToProject(where.file_name()), ":", where.line()));
}

}  // namespace detsim::internal
