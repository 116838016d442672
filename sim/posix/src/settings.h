// The Options by the names that `--set` takes.

#ifndef DETSIM_POSIX_SETTINGS_H_
#define DETSIM_POSIX_SETTINGS_H_

#include "detsim/internal/layer_settings.h"
#include "detsim/posix.h"

namespace detsim::internal::posix {

detsim::posix::Options Overridden(detsim::posix::Options options, const LayerValues& values);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_SETTINGS_H_
