#include "detsim/internal/decide/corpus.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <tuple>

#include "absl/strings/numbers.h"
#include "detsim/internal/corpus.pb.h"
#include "detsim/internal/scenario/unpack.h"
#include "detsim/status_macros.h"

namespace detsim::internal {
namespace {

namespace fs = std::filesystem;
using StoredDecisions = google::protobuf::RepeatedPtrField<proto::CorpusEntry::Decision>;

constexpr std::uint32_t kCorpusFormat = 1;
constexpr std::string_view kEntryExtension = ".run";

fs::path EntryPath(const fs::path& folder, std::uint64_t id) {
  return folder / Concat(absl::Hex(id, absl::kZeroPad16), kEntryExtension);
}

std::uint64_t IdOfBytes(std::string_view bytes) { return HashName(bytes) | 1; }

void StoreDecisions(const std::vector<KeyedOutcome>& decisions, StoredDecisions& stored) {
  for (const auto& [key, outcome] : decisions) {
    proto::CorpusEntry::Decision& decision = *stored.Add();
    decision.set_key(key);
    decision.set_kind(static_cast<std::uint32_t>(outcome.kind));
    decision.set_amount(outcome.amount);
    decision.set_detail(outcome.detail);
  }
}

// Leaves out the kinds that a later version has added.
std::vector<KeyedOutcome> LoadDecisions(const StoredDecisions& stored) {
  std::vector<KeyedOutcome> decisions;
  for (const proto::CorpusEntry::Decision& decision : stored) {
    if (decision.kind() >= kKindCount) continue;
    decisions.push_back(
        {decision.key(),
         {static_cast<Kind>(decision.kind()), decision.amount(), decision.detail()}});
  }
  return decisions;
}

}  // namespace

absl::StatusOr<std::uint64_t> StoreEntry(const fs::path& folder, const CorpusEntry& entry) {
  proto::CorpusEntry stored;
  stored.set_format_version(kCorpusFormat);
  if (entry.workload.setup != nullptr)
    std::ignore = stored.mutable_setup()->PackFrom(*entry.workload.setup);
  for (const Operation& operation : entry.workload.operations) {
    proto::CorpusEntry::Operation& added = *stored.add_operations();
    added.set_id(operation.id);
    std::ignore = added.mutable_body()->PackFrom(*operation.body);
  }
  stored.set_noise_seed(entry.noise_seed);
  StoreDecisions(entry.deviations, *stored.mutable_deviations());
  stored.mutable_features()->Assign(entry.features.begin(), entry.features.end());
  stored.set_novel_at_ns(entry.novel_at);

  const std::string bytes = stored.SerializeAsString();
  const std::uint64_t id = IdOfBytes(bytes);
  const fs::path temporary = folder / Concat(getpid(), ".tmp");
  std::ofstream file(temporary, std::ios::binary);
  file << bytes;
  file.close();
  if (file && std::rename(temporary.c_str(), EntryPath(folder, id).c_str()) == 0) return id;
  return absl::UnavailableError(
      Concat("cannot write to the corpus ", folder.string(), ": ", std::strerror(errno)));
}

absl::StatusOr<CorpusEntry> LoadEntry(const Subject& subject, const fs::path& folder,
                                      std::uint64_t id) {
  const fs::path path = EntryPath(folder, id);
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string bytes = std::move(text).str();
  proto::CorpusEntry stored;
  if (IdOfBytes(bytes) != id || !stored.ParseFromString(bytes) ||
      stored.format_version() > kCorpusFormat) {
    return absl::DataLossError(Concat(path.string(), " is missing, damaged or of a newer format"));
  }
  CorpusEntry entry{.noise_seed = stored.noise_seed(),
                    .deviations = LoadDecisions(stored.deviations()),
                    .features = {stored.features().begin(), stored.features().end()},
                    .novel_at = stored.novel_at_ns()};
  if (stored.has_setup()) {
    DETSIM_ASSIGN_OR_RETURN(entry.workload.setup, UnpackAny(stored.setup(), "the setup"));
  }
  for (const proto::CorpusEntry::Operation& operation : stored.operations()) {
    DETSIM_ASSIGN_OR_RETURN(auto body, UnpackAny(operation.body(), "an operation"));
    entry.workload.operations.push_back({operation.id(), std::move(body)});
  }
  DETSIM_RETURN_IF_ERROR(ValidateWorkload(subject, entry.workload));
  return entry;
}

std::vector<std::uint64_t> ListEntries(const fs::path& folder) {
  std::vector<std::uint64_t> ids;
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
    std::uint64_t id = 0;
    if (file.path().extension() == kEntryExtension &&
        absl::SimpleHexAtoi(file.path().stem().string(), &id)) {
      ids.push_back(id);
    }
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace detsim::internal
