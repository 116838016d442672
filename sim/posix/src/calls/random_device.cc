// libstdc++'s std::random_device asks the processor, with no call that the layer could see. So this
// replaces the private function that its inline operator() calls.

#include <random>

#include "core/thread.h"

std::random_device::result_type std::random_device::_M_getval() {
  namespace layer = detsim::internal::posix;
  if (layer::current_thread != nullptr) {
    return static_cast<result_type>(DETSIM_ENTER(random_device, thread.node.env.Random("entropy")));
  }
  static const auto real = reinterpret_cast<result_type (*)(random_device*)>(
      layer::NextDefinition("_ZNSt13random_device9_M_getvalEv"));
  return real(this);
}
