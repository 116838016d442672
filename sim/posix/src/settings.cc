#include "settings.h"

#include <array>
#include <cstdint>
#include <utility>

namespace detsim::internal::posix {
namespace {

using detsim::posix::Options;

constexpr std::array<std::pair<const char*, bool Options::*>, 4> kSwitches = {{
    {"check_races", &Options::check_races},
    {"check_heap", &Options::check_heap},
    {"timeouts", &Options::timeouts},
    {"interruptions", &Options::interruptions},
}};
constexpr char kStuckAfter[] = "stuck_after";

[[gnu::constructor]] void DeclareLayerSettings() {
  for (const auto& [name, field] : kSwitches) LayerSettings().push_back({name, 1});
  LayerSettings().push_back({kStuckAfter, INT64_MAX});
}

}  // namespace

Options Overridden(Options options, const LayerValues& values) {
  for (const auto& [given, value] : values) {
    for (const auto& [name, field] : kSwitches) {
      if (given == name) options.*field = value != 0;
    }
    if (given == kStuckAfter) options.stuck_after = value;
  }
  return options;
}

}  // namespace detsim::internal::posix
