#include "detsim/internal/formats/finding_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/replay_file.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

bool IsFreeFor(const std::string& path, const std::string& text) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return true;
  const absl::StatusOr<ReplayFile> there = ReplayFile::Read(path);
  const absl::StatusOr<ReplayFile> coming = ReplayFile::Parse(path, text);
  if (!there.ok() || !coming.ok()) return false;
  const proto::ReplayFile& a = there->fields();
  const proto::ReplayFile& b = coming->fields();
  return a.scenario() == b.scenario() && a.variant() == b.variant() &&
         reports::Sorted(a.parameters()) == reports::Sorted(b.parameters()) &&
         std::equal(a.command().begin(), a.command().end(), b.command().begin(),
                    b.command().end()) &&
         // The outcome is out of reach behind a workload of unknown types.
         (a.has_outcome() ? reports::SameIdentity(a.outcome().failure(), b.outcome().failure())
                          : ReadTextFile(path).value_or("") == text);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReplayFilesIn(const std::string& path) {
  if (!IsFolder(path)) return std::vector{path};
  DETSIM_ASSIGN_OR_RETURN(std::vector<std::string> files, ListFolder(path, "", kReplayExtension));
  if (!files.empty()) return files;
  return absl::InvalidArgumentError(Concat(path, " holds no ", kReplayExtension, " files"));
}

std::string ReplayFileName(const internal::Subject& subject, std::uint64_t seed) {
  return Concat(subject.scenario->name, subject.variant.empty() ? "" : "-", subject.variant, "-",
                seed, kReplayExtension);
}

std::string WithExtension(std::string replay_path, std::string_view extension) {
  if (replay_path.ends_with(kReplayExtension)) replay_path.erase(replay_path.rfind('.'));
  return Concat(replay_path, extension);
}

std::string OriginalPathOf(const std::string& replay_path) {
  return WithExtension(replay_path, ".original.replay");
}

std::string PagePathOf(const std::string& replay_path) {
  return WithExtension(replay_path, ".html");
}

absl::StatusOr<std::string> AddReplayFile(const std::string& wanted, const std::string& text) {
  // Against sweeps that share the folder at this moment, where the file system has locks.
  const int folder = open(JoinPath(std::filesystem::path(wanted).parent_path(), ".").c_str(),
                          O_RDONLY | O_CLOEXEC);
  flock(folder, LOCK_EX);
  const absl::Cleanup unlock = [folder] { close(folder); };

  std::string path = wanted;
  for (int number = 2; !IsFreeFor(path, text); ++number) {
    path = WithExtension(wanted, Concat("-", number, kReplayExtension));
  }
  DETSIM_RETURN_IF_ERROR(WriteFileAtomically(path, text));
  unlink(OriginalPathOf(path).c_str());
  unlink(PagePathOf(path).c_str());
  return path;
}

}  // namespace detsim::runner
