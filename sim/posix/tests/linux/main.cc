//   linux_cases         lists the cases, each as FAMILY/NAME
//   linux_cases CASE    exits with 0 if the system behaves as Linux does

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "cases.h"

namespace linux_cases {
namespace {

std::atomic<bool> differs = false;

std::map<std::string, void (*)()>& AllCases() {
  static std::map<std::string, void (*)()> cases;
  return cases;
}

}  // namespace

bool AddCase(const char* file, const char* name, void (*run)()) {
  return AllCases().emplace(std::filesystem::path(file).stem() / name, run).second;
}

void Expect(int line, const char* text, long got, long wanted) {
  if (got == wanted) return;
  differs = true;
  std::printf("line %d: %s gave %ld, not %ld\n", line, text, got, wanted);
}

}  // namespace linux_cases

int main(int count, char** arguments) {
  const auto& cases = linux_cases::AllCases();
  if (count == 1) {
    for (const auto& [name, run] : cases) std::puts(name.c_str());
    return 0;
  }
  std::string folder = std::filesystem::temp_directory_path() / "linux-cases-XXXXXX";
  if (!cases.contains(arguments[1]) || mkdtemp(folder.data()) == nullptr ||
      chdir(folder.c_str()) != 0) {
    std::fprintf(stderr, "cannot run %s in %s\n", arguments[1], folder.c_str());
    return 2;
  }
  cases.at(arguments[1])();
  std::filesystem::remove_all(folder);
  return linux_cases::differs ? 1 : 0;
}
