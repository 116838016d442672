#ifndef DETSIM_POSIX_CALLS_RESOLVER_H_
#define DETSIM_POSIX_CALLS_RESOLVER_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/thread.h"

namespace detsim::internal::posix {

// The contents of /etc/hosts and the other files that resolvers read, in place of the host's.
std::optional<std::string> ResolverFile(const Machine& node, std::string_view path);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_RESOLVER_H_
