#include "layer.h"

#include <dlfcn.h>

#pragma weak detsim_posix_sized_access
#pragma weak detsim_posix_atomic_done
#pragma weak detsim_posix_fails_spuriously
#pragma weak detsim_posix_fence
#pragma weak detsim_posix_annotate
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
#define DETSIM_HOOK(name) FindHook(&detsim_posix_##name, "detsim_posix_" #name)
  const Hooks found = {DETSIM_HOOK(sized_access),     DETSIM_HOOK(atomic_done),
                       DETSIM_HOOK(fails_spuriously), DETSIM_HOOK(fence),
                       DETSIM_HOOK(annotate),         DETSIM_HOOK(unchanged)};
#undef DETSIM_HOOK
  if (found.access != nullptr) {
    hooks = found;
  } else {
    dlerror();  // The program must not find this error waiting.
  }
}

}  // namespace
}  // namespace detsim::internal::preempt
