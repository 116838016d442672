// libstdc++'s std::random_device asks the processor, with no call that the layer could see. So this
// replaces the private function that its inline operator() calls.

#include <sys/syscall.h>
#include <unistd.h>

#include <random>

#include "core/loading.h"
#include "core/thread.h"

std::random_device::result_type std::random_device::_M_getval() {
  namespace layer = detsim::internal::posix;
  if (layer::current_thread != nullptr) {
    return static_cast<result_type>(DETSIM_ENTER(random_device, thread.node.env.Random("entropy")));
  }
  if (layer::is_loading) {
    result_type bits = 0;
    syscall(SYS_getrandom, &bits, sizeof bits, 0);
    return bits;
  }
  const auto real = reinterpret_cast<result_type (*)(random_device*)>(
      layer::Next<"_ZNSt13random_device9_M_getvalEv">::Get());
  return real(this);
}
