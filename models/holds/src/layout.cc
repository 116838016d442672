#include "detsim/holds/layout.h"

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "detsim/text.h"

namespace detsim::holds {
namespace {

constexpr std::string_view kTemporarySuffix = ".tmp";

}  // namespace

std::string TagAt(WallTime time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  std::int64_t digits = static_cast<int>(date.year());
  digits = digits * 100 + static_cast<unsigned>(date.month());
  digits = digits * 100 + static_cast<unsigned>(date.day());
  digits = digits * 100 + clock.hours().count();
  digits = digits * 100 + clock.minutes().count();
  digits = digits * 100 + clock.seconds().count();
  return Concat("sm_", digits, "UTC");
}

std::string SnapshotName(std::string_view task, std::string_view tag) {
  return Concat(task, ",", tag);
}

std::string_view TaskOf(std::string_view snapshot) {
  return snapshot.substr(0, snapshot.find(','));
}

std::string_view TagOf(std::string_view snapshot) {
  return snapshot.substr(snapshot.find(',') + 1);
}

std::string DirPath(std::string_view place, std::string_view table) {
  return Concat(kDirPrefix, place, "/", table, "/");
}

std::string DescriptorName(std::string_view snapshot) {
  return Concat(snapshot, kDescriptorSuffix);
}

std::string SchemaName(std::string_view snapshot) { return Concat(kSchemaPrefix, snapshot); }

std::string ManifestName(std::string_view place, std::string_view snapshot) {
  return Concat(kManifestPrefix, place, "/", snapshot);
}

std::string TemporaryOf(std::string_view manifest) { return Concat(manifest, kTemporarySuffix); }

bool IsIntegerNumbered(std::string_view file) {
  const std::size_t start = file.find('-') + 1;
  const std::size_t end = file.find("-big-", start);
  return end != std::string_view::npos &&
         std::ranges::all_of(file.substr(start, end - start),
                             [](char c) { return c >= '0' && c <= '9'; });
}

std::optional<ManifestParts> ParseManifestName(std::string_view name) {
  if (!name.starts_with(kManifestPrefix)) return std::nullopt;
  name.remove_prefix(kManifestPrefix.size());
  const bool temporary = name.ends_with(kTemporarySuffix);
  if (temporary) name.remove_suffix(kTemporarySuffix.size());
  const std::size_t slash = name.rfind('/');
  if (name.find(',', slash) == std::string_view::npos) return std::nullopt;
  return ManifestParts{name.substr(0, slash), name.substr(slash + 1), temporary};
}

}  // namespace detsim::holds
