// The C library's definitions of the functions that this layer defines too.

#ifndef DETSIM_POSIX_CORE_NEXT_DEFINITION_H_
#define DETSIM_POSIX_CORE_NEXT_DEFINITION_H_

#include <array>
#include <cstddef>

namespace detsim::internal::posix {

// If there is none, one gives null and the other ends the process. They take the loader's lock and
// clear dlerror, so they are not for use during a run.
void* FindNextDefinition(const char* name, const char* version = "");
void* NextDefinition(const char* name, const char* version = "");

template <std::size_t kSize>
struct SymbolText {
  // NOLINTNEXTLINE(google-explicit-constructor)
  consteval SymbolText(const char (&literal)[kSize]) : text(std::to_array(literal)) {}
  std::array<char, kSize> text;
};

// Looked up before main, or when a library's constructor needs it sooner.
template <SymbolText kName, SymbolText kVersion = "">
class Next {
 public:
  static void* Get() {
    static_cast<void>(&kBeforeMain);
    if (found_ == nullptr) found_ = NextDefinition(kName.text.data(), kVersion.text.data());
    return found_;
  }

 private:
  static inline constinit void* found_ = nullptr;
  static inline const void* const kBeforeMain = found_ =
      FindNextDefinition(kName.text.data(), kVersion.text.data());
};

}  // namespace detsim::internal::posix

// The C library's own function `name`, of the version that follows, if any.
#define DETSIM_REAL(name, ...)          \
  (reinterpret_cast<decltype(&::name)>( \
      ::detsim::internal::posix::Next<#name __VA_OPT__(, ) __VA_ARGS__>::Get()))

#endif  // DETSIM_POSIX_CORE_NEXT_DEFINITION_H_
