// Names for addresses that are the same in every process: a module and an offset into it.

#ifndef DETSIM_POSIX_CORE_MODULES_H_
#define DETSIM_POSIX_CORE_MODULES_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace detsim::internal::posix {

struct Module {
  std::string name;  // "program" for the executable, else the file's name.
  std::uintptr_t base = 0;
  std::uintptr_t begin = 0;
  std::uintptr_t data = 0;  // Where the segments that the loader writes to begin.
  std::uintptr_t end = 0;
  std::span<const char> code;
  std::vector<std::span<char>> globals;  // What stays writable after loading.
  bool is_runtime = false;               // The C or C++ library, or the preloaded harness.
};

// Those that were loaded when the process started, by address.
const std::vector<Module>& Modules();

// Joins the five mappings of each of Abseil's thirty libraries into two. A fork copies, and an exit
// frees, one mapping at a time, and that is most of what a short run costs.
void JoinHarnessMappings();

// Null for the heap, stacks and modules that were loaded later.
const Module* ModuleAt(const void* address);

// A hash of the module and the offset, or 0 where ModuleAt gives null.
std::uint64_t StaticIdentity(const void* address);

// The return address of the program's own call that led to the one that returns to `pc`, which must
// be on the calling stack. It lies outside the runtime and the standard library's templates.
const void* ProgramsCall(const void* pc);

// "program+0x1a2b", for the call that returns to `pc`.
std::string PlaceOfCall(const void* pc);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_MODULES_H_
