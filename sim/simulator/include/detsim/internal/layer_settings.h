// Settings of the POSIX layer, which the runner does not link. In a program that has the layer,
// every scenario takes them as parameters, unless it declares one of the same name.

#ifndef DETSIM_INTERNAL_LAYER_SETTINGS_H_
#define DETSIM_INTERNAL_LAYER_SETTINGS_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace detsim::internal {

struct LayerSetting {
  std::string name;
  std::int64_t max;  // The least is 0.
};

// The layer adds its own before main.
inline std::vector<LayerSetting>& LayerSettings() {
  static auto& settings = *new std::vector<LayerSetting>;
  return settings;
}

// The layer counts a timed wait as a sometimes-check named by this, " at " and the wait's place. It
// is reached if the wait runs out.
inline constexpr char kTimedWaitCheck[] = "(timed wait)";

// Those that the user has set for a run.
using LayerValues = std::vector<std::pair<std::string, std::int64_t>>;

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_LAYER_SETTINGS_H_
