// A std::source_location for a place that is known only at run time. The class has no constructor
// for one. It is a pointer to a record whose layout g++ and clang share, as the result of
// __builtin_source_location.

#ifndef DETSIM_POSIX_ABI_RUNTIME_LOCATION_H_
#define DETSIM_POSIX_ABI_RUNTIME_LOCATION_H_

#include <bit>
#include <source_location>

namespace detsim::internal::posix {

struct RuntimeLocation {
  // Valid while this object stays where it is.
  std::source_location get() const { return std::bit_cast<std::source_location>(this); }

  const char* file = "";
  const char* function = "";
  unsigned line = 0;
  unsigned column = 0;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_ABI_RUNTIME_LOCATION_H_
