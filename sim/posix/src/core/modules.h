// Names for addresses that are the same in every process: a module and an offset into it.

#ifndef DETSIM_POSIX_CORE_MODULES_H_
#define DETSIM_POSIX_CORE_MODULES_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace detsim::internal::posix {

inline constexpr std::string_view kProgramModule = "program";

inline constexpr std::size_t kPageBytes = 4096;

inline std::uintptr_t NumberOf(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

inline bool Contains(std::span<const char> bytes, const void* address) {
  return NumberOf(address) - NumberOf(bytes.data()) < bytes.size();
}

struct Module {
  std::string name;  // kProgramModule for the executable, else the file's name.
  std::uintptr_t base = 0;
  std::uintptr_t begin = 0;
  std::uintptr_t data = 0;  // Where the segments that the loader writes to begin.
  std::uintptr_t end = 0;
  std::span<const char> code;
  std::span<char> relocated;             // What is read-only once the loader has filled it in.
  std::vector<std::span<char>> globals;  // What stays writable after loading.
  bool is_runtime = false;               // The C or C++ library, or the preloaded harness.
  bool is_loader = false;
  bool is_c_library = false;  // The loader counts as part of it.
};

// Those that were loaded when the process started, by address.
const std::vector<Module>& Modules();

// Null for the heap, stacks and modules that were loaded later.
const Module* ModuleAt(const void* address);

bool IsInLoader(const void* address);
bool IsInCLibrary(const void* address);

// A hash of the module and the offset, or 0 where ModuleAt gives null.
std::uint64_t StaticIdentity(const void* address);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_MODULES_H_
