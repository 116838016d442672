#include "detsim/internal/cli/launch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/personality.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "absl/status/statusor.h"
#include "detsim/internal/record/restart.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr char kPreloadedLibrary[] = "libdetsim_exec.so";
constexpr char kWordVariable[] = "DETSIM_EXEC_WORD_";
constexpr char kSavedPrefix[] = "DETSIM_EXEC_SAVED_";
constexpr const char* kLoaderVariables[] = {"LD_PRELOAD", "LD_BIND_NOW"};

absl::StatusOr<std::string> FindPreloadedLibrary() {
  std::error_code error;
  const auto prefix =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  for (const char* folder : {"lib", "lib/x86_64-linux-gnu", "lib64"}) {
    std::string path = prefix / folder / kPreloadedLibrary;
    if (access(path.c_str(), R_OK) != 0) continue;
    // LD_PRELOAD has no way to quote its separators.
    if (path.find_first_of(" :") == std::string::npos) return path;
    return Concat("/proc/self/fd/", open(path.c_str(), O_RDONLY));
  }
  return absl::FailedPreconditionError(
      Concat("cannot run programs: there is no ", kPreloadedLibrary, " under ",
             (prefix / "lib").string(), ". It is built only for x86-64, and without sanitizers"));
}

}  // namespace

absl::Status LaunchHost(const std::string& path, const std::vector<std::string>& command,
                        const std::vector<std::string>& words, bool from_host) {
  Dl_info own = {};
  if (from_host) dladdr(kPreloadedLibrary, &own);
  DETSIM_ASSIGN_OR_RETURN(const std::string library,
                          from_host ? own.dli_fname : FindPreloadedLibrary());
  for (std::size_t i = 0; i < words.size(); ++i) {
    setenv(Concat(kWordVariable, i).c_str(), words[i].c_str(), 1);
  }
  for (const char* name : kLoaderVariables) {
    if (const char* value = getenv(name)) setenv(Concat(kSavedPrefix, name).c_str(), value, 1);
  }
  const char* const others = getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", Concat(library, " ", others != nullptr ? others : "").c_str(), 1);
  setenv("_", command.front().c_str(), 1);  // A shell has put there whatever started detsim.
  setenv("LD_BIND_NOW", "1", 1);            // Or every run would look up the same symbols again.
  // Where this is allowed, the addresses of code and globals are the same in a replay.
  personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  return Reexecute(path, command);
}

std::vector<std::string> TakePassedCommandLine() {
  std::vector<std::string> words;
  while (const char* word = getenv(Concat(kWordVariable, words.size()).c_str())) {
    words.emplace_back(word);
    unsetenv(Concat(kWordVariable, words.size() - 1).c_str());
  }
  for (const char* name : kLoaderVariables) {
    const std::string saved = Concat(kSavedPrefix, name);
    const char* const value = getenv(saved.c_str());
    value != nullptr ? setenv(name, value, 1) : unsetenv(name);
    unsetenv(saved.c_str());
  }
  return words;
}

}  // namespace detsim::runner
