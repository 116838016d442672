#include "detsim/internal/formats/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

absl::Status FileError(const char* verb, const std::string& path, int error) {
  return absl::InvalidArgumentError(Concat("cannot ", verb, " ", path, ": ", std::strerror(error)));
}

// Returns errno, or 0.
int WriteWholeFile(const std::string& path, std::string_view contents) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) return errno;
  const absl::Cleanup closer = [file] { close(file); };
  while (!contents.empty()) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written < 0) return errno;
    contents.remove_prefix(static_cast<std::size_t>(written));
  }
  return fsync(file) == 0 || errno == EINVAL ? 0 : errno;  // Pipes and devices cannot be synced.
}

absl::StatusOr<std::string> AsPlainText(const std::string& path, std::string text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find('\0') < 2) {
    return absl::InvalidArgumentError(path + ": the file is UTF-16 or UTF-32; save it as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return FileError("read", path, errno);
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status = {};
  fstat(file, &status);
  std::string text;
  std::array<char, std::size_t{64} * 1024> buffer;
  while (std::max(static_cast<std::size_t>(status.st_size), text.size()) <= kLargestFile) {
    const ssize_t got = read(file, buffer.data(), buffer.size());
    if (got < 0) return FileError("read", path, errno);
    if (got == 0) return AsPlainText(path, std::move(text));
    text.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return absl::InvalidArgumentError(
      Concat(path, ": the file is larger than the limit of ", kLargestFile >> 20, " MiB"));
}

absl::Status WriteFileAtomically(const std::string& path, std::string_view contents) {
  namespace fs = std::filesystem;
  std::error_code problem;
  // Renaming would replace a link or a device, such as /dev/stdout, instead of writing to it.
  if (const fs::file_status old = fs::symlink_status(path, problem);
      fs::exists(old) && !fs::is_regular_file(old)) {
    const int error = WriteWholeFile(path, contents);
    return error == 0 ? absl::OkStatus() : FileError("write", path, error);
  }
  if (const fs::path folder = fs::path(path).parent_path(); !folder.empty()) {
    fs::create_directories(folder, problem);
    if (problem) return FileError("write", path, problem.value());
  }
  const std::string temporary = Concat(path, ".", getpid(), ".tmp");
  int error = WriteWholeFile(temporary, contents);
  if (error == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return absl::OkStatus();
  unlink(temporary.c_str());
  return FileError("write", path, error);
}

std::string JoinPath(const std::string& folder, const std::string& name) {
  return std::filesystem::path(folder) / name;
}

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder,
                                                    std::string_view prefix,
                                                    std::string_view suffix) {
  std::vector<std::string> paths;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(prefix) && name.ends_with(suffix)) paths.push_back(entry->path());
  }
  if (problem) return FileError("read", folder, problem.value());
  std::ranges::sort(paths);
  return paths;
}

}  // namespace detsim::runner
