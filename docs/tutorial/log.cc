#include "log.h"

#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace kv {
namespace {

// FNV-1a.
std::uint32_t Checksum(const std::string& bytes) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 16777619;
  return hash;
}

std::string ToLine(const Entry& entry) {
  const std::string escaped = absl::CEscape(entry.SerializeAsString());
  return detsim::Concat(Checksum(escaped), " ", escaped, "\n");
}

std::optional<Entry> FromLine(const std::string& line) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 1));
  if (parts.first != detsim::Concat(Checksum(parts.second))) return std::nullopt;
  std::string bytes;
  Entry entry;
  if (!absl::CUnescape(parts.second, &bytes) || !entry.ParseFromString(bytes)) return std::nullopt;
  return entry;
}

}  // namespace

absl::StatusOr<Log> Log::Open(const detsim::Disk& disk) {
  DETSIM_ASSIGN_OR_RETURN(detsim::File file, disk.Open("log", detsim::OpenMode::kCreate));
  DETSIM_RETURN_IF_ERROR(file.TryLock());
  DETSIM_ASSIGN_OR_RETURN(const std::string text, file.ReadAll());
  Log log(std::move(file));
  std::size_t intact = 0;
  for (std::size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', intact)) {
    const std::optional<Entry> entry = FromLine(text.substr(intact, end - intact));
    if (!entry) break;
    log.Remember(*entry);
    intact = end + 1;
  }
  DETSIM_RETURN_IF_ERROR(log.file_.Truncate(intact));
  // The last process may have been killed before it synced what this one is about to serve.
  DETSIM_RETURN_IF_ERROR(log.file_.Sync());
  DETSIM_RETURN_IF_ERROR(disk.SyncDirectory("/"));
  return log;
}

absl::Status Log::Append(const Entry& entry) {
  if (health_.ok()) health_ = Write(ToLine(entry));
  if (health_.ok()) Remember(entry);
  return health_;
}

absl::Status Log::Write(const std::string& line) {
  DETSIM_RETURN_IF_ERROR(file_.Append(line));
  return absl::OkStatus();
}

void Log::Remember(const Entry& entry) {
  entries_.push_back(entry);
  ids_.insert(entry.id());
}

}  // namespace kv
