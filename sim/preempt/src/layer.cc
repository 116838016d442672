#include "layer.h"

#include <dlfcn.h>

#pragma weak detsim_posix_access
#pragma weak detsim_posix_unchanged

namespace detsim::internal::preempt {

Hooks hooks = {};

namespace {

// `linked` is set if the layer is part of the program. Some linkers fix it at null otherwise, even
// though `detsim exec` may preload the layer.
template <class Function>
Function* FindHook(Function* linked, const char* name) {
  return linked != nullptr ? linked : reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

[[gnu::constructor(101)]] void FindLayer() {
  const Hooks found = {FindHook(&detsim_posix_access, "detsim_posix_access"),
                       FindHook(&detsim_posix_unchanged, "detsim_posix_unchanged")};
  if (found.access != nullptr) {
    hooks = found;
  } else {
    dlerror();  // The program must not find this error waiting.
  }
}

}  // namespace
}  // namespace detsim::internal::preempt
