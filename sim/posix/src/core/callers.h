// Finds the place in the program's own code that led to a call.

#ifndef DETSIM_POSIX_CORE_CALLERS_H_
#define DETSIM_POSIX_CORE_CALLERS_H_

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace detsim::internal::posix {

class Callers {
 public:
  // The return address of the program's own call that led to the one that returns to `pc`, which
  // must be on the calling stack. It lies outside the runtime and the standard library's templates.
  // `stack` runs from that call's frame to the stack's top, and is empty if that is not known.
  const void* Find(const void* pc, std::span<const char> stack);

 private:
  // Unwinding takes microseconds, so a path is walked once, and then recognized by its return
  // addresses.
  struct Path {
    bool IsOn(std::span<const char> stack) const;

    std::vector<std::pair<std::size_t, const void*>> returns;  // Each with its offset in the stack.
    const void* caller;
  };

  static Path Unwind(const void* pc, const char* stack);

  std::map<const void*, std::vector<Path>> paths_;  // By the innermost return address.
};

// Whose code a return address is in. The runtime includes the standard library's templates.
enum class CodeOwner { kProgram, kRuntime, kHarness };
CodeOwner OwnerOfCode(const void* pc);

// "program+0x1a2b", for the call that returns to `pc`.
std::string PlaceOfCall(const void* pc);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_CALLERS_H_
