#include "core/next_definition.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace detsim::internal::posix {

void* FindNextDefinition(const char* name, const char* version) {
  void* const found = *version != '\0' ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
  if (found == nullptr) dlerror();  // Or the program would find this error there.
  return found;
}

void* NextDefinition(const char* name, const char* version) {
  if (void* const found = FindNextDefinition(name, version)) return found;
  std::fprintf(stderr, "detsim: the C library has no %s; glibc 2.34 or later is needed\n", name);
  std::abort();
}

}  // namespace detsim::internal::posix
