// Names for the code of this process. A module is the executable or a shared library, and an offset
// is an address less the module's load bias, so that it is the same in every process.

#ifndef DETSIM_INTERNAL_SYMBOLS_H_
#define DETSIM_INTERNAL_SYMBOLS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace detsim::internal {

// The executable's name as a module. A library's is its file's name.
inline constexpr std::string_view kExecutableModule = "program";

struct SourceLine {
  std::string file;  // As the compiler recorded it.
  int line = 0;
  std::string folder = {};  // Where the compiler ran.
};

// "Store::Put()", or "??". What abseil cannot read stays mangled, such as a free function that
// returns std::string. Users have stored these names as places, so they must not change.
std::string FunctionAt(const void* address);

// For readers. Any other text than a mangled name is left as it is.
std::string Demangled(const std::string& name);

// Where the instruction was written or, if that is in a system header, the innermost line outside
// them into which it was inlined. Empty without debugging information. The first call for a module
// is slow.
std::optional<SourceLine> SourceLineAt(std::string_view module, std::uintptr_t offset);

// Replaces each "MODULE+0x1a2b" that has a source line by "file.cc:31". For readers only: keys and
// identities keep the offset, which does not depend on debugging information. A line that is just
// "in MODULE+0x1a2b" is a frame of a stack: it gets its function, and a line for each inlined call.
// After "the global", a place is a variable's, and gets its name.
void NameSourceLines(std::string& text);

// The path of the file in a "file.cc:31" that NameSourceLines has written. It is an empty string if
// that has stood for lines of two files.
std::optional<std::string> PathOfNamedLine(std::string_view name);

// Replaces each "MODULE+0x1a2b" for which `replacement` gives a text.
void ReplacePlaces(
    std::string& text,
    absl::FunctionRef<std::optional<std::string>(std::string_view module, std::uintptr_t offset)>
        replacement);

// An offset in the terms that survive a change to other parts of the module.
struct SymbolPosition {
  std::string symbol;          // Mangled.
  std::uint32_t namesake = 0;  // Counts the symbols of that name from 0, by address.
  std::uint64_t position = 0;  // In bytes.
};

// Each is empty if the module has no such function or variable, or no symbol for it.
std::optional<SymbolPosition> SymbolPositionOf(std::string_view module, std::uintptr_t offset);
std::optional<std::uintptr_t> OffsetOf(std::string_view module, const SymbolPosition& position);

// Visits none if the executable is stripped.
void ForEachFunctionOfExecutable(
    absl::FunctionRef<void(std::string_view mangled, std::uintptr_t offset, std::uintptr_t size)>
        visit);

// The functions with such a symbol, hidden or not, in the executable and its own libraries.
using AnyFunction = void (*)();
std::vector<AnyFunction> FindOwnFunctions(absl::FunctionRef<bool(std::string_view)> wanted);

// Whether the library at this path belongs to the operating system or the compiler.
bool IsSystemLibrary(std::string_view path);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_SYMBOLS_H_
