#include "journal/journal.h"

#include <cstdint>
#include <cstring>
#include <string_view>

#include "detsim/status_macros.h"

namespace detsim {
namespace {

constexpr std::string_view kJournalPath = "journal";
constexpr std::string_view kNewJournalPath = "journal.new";

struct RecordHeader {
  std::uint32_t size;
  std::uint32_t checksum;
};

// FNV-1a.
std::uint32_t ChecksumOf(std::string_view bytes) {
  std::uint32_t sum = 2166136261;
  for (const char byte : bytes) sum = (sum ^ static_cast<unsigned char>(byte)) * 16777619;
  return sum;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> Journal::Recover() {
  absl::StatusOr<std::string> bytes = disk_.ReadFile(kJournalPath, "read journal");
  if (absl::IsNotFound(bytes.status())) bytes = "";
  DETSIM_RETURN_IF_ERROR(bytes.status());

  std::vector<std::string> records;
  std::size_t whole = 0;
  for (RecordHeader header{}; bytes->size() - whole >= sizeof header;) {
    std::memcpy(&header, bytes->data() + whole, sizeof header);
    std::string body = bytes->substr(whole + sizeof header, header.size);
    if (body.size() != header.size || ChecksumOf(body) != header.checksum) break;
    whole += sizeof header + body.size();
    records.push_back(std::move(body));
  }

  DETSIM_ASSIGN_OR_RETURN(file_, disk_.Open(kNewJournalPath, OpenMode::kTruncate));
  DETSIM_RETURN_IF_ERROR(file_.Append(bytes->substr(0, whole), "copy journal"));
  DETSIM_RETURN_IF_ERROR(file_.Sync("sync copy"));
  DETSIM_RETURN_IF_ERROR(disk_.Rename(kNewJournalPath, kJournalPath));
  DETSIM_RETURN_IF_ERROR(disk_.SyncDirectory("/"));
  return records;
}

absl::Status Journal::Append(const google::protobuf::Message& record, const Label& label,
                             Location where) {
  const std::string body = record.SerializeAsString();
  const RecordHeader header{static_cast<std::uint32_t>(body.size()), ChecksumOf(body)};
  std::string bytes(sizeof header, '\0');
  std::memcpy(bytes.data(), &header, sizeof header);
  return file_.Append(bytes + body, label, where);
}

}  // namespace detsim
