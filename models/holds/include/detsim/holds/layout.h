// The names of a cluster's objects. A snapshot is named "<task>,<tag>".
//
//   sst/<dc>/<node>/<keyspace>/<table>/<version>/   a dir: sstables, and a descriptor per snapshot
//   schema/<snapshot>
//   meta/<dc>/<node>/<snapshot>                     a regular manifest
//   meta/<dc>/<node>/<snapshot>.tmp                 a temporary one

#ifndef DETSIM_HOLDS_LAYOUT_H_
#define DETSIM_HOLDS_LAYOUT_H_

#include <optional>
#include <string>
#include <string_view>

#include "detsim/time.h"

namespace detsim::holds {

inline constexpr std::string_view kDirPrefix = "sst/";
inline constexpr std::string_view kSchemaPrefix = "schema/";
inline constexpr std::string_view kManifestPrefix = "meta/";
inline constexpr std::string_view kDescriptorSuffix = ".json";

// "sm_20240101000000UTC". Tags sort as their times do.
std::string TagAt(WallTime time);
std::string SnapshotName(std::string_view task, std::string_view tag);
std::string_view TaskOf(std::string_view snapshot);
std::string_view TagOf(std::string_view snapshot);

// `place` is "<dc>/<node>", and `table` is "<keyspace>/<table>/<version>".
std::string DirPath(std::string_view place, std::string_view table);
std::string DescriptorName(std::string_view snapshot);
std::string SchemaName(std::string_view snapshot);
std::string ManifestName(std::string_view place, std::string_view snapshot);
std::string TemporaryOf(std::string_view manifest);

// Whether `file` is part of an sstable that is numbered by a counter, as "me-7-big-Data.db" is.
// Unlike a UUID, such a number can be used again for other data.
bool IsIntegerNumbered(std::string_view file);

// Views into a manifest's name.
struct ManifestParts {
  std::string_view place;
  std::string_view snapshot;
  bool temporary = false;
};
// Empty if `name` is not a manifest's.
std::optional<ManifestParts> ParseManifestName(std::string_view name);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_LAYOUT_H_
