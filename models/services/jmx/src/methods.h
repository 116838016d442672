#ifndef DETSIM_JMX_METHODS_H_
#define DETSIM_JMX_METHODS_H_

#include <cstdint>

#include "detsim/jmx/wire.pb.h"
#include "detsim/rpc.h"

namespace detsim::jmx {

inline constexpr std::uint16_t kPort = 7199;

inline constexpr Method<Connect, Connected> kConnect{"connect"};
inline constexpr Method<Subscribe, Done> kSubscribe{"subscribe"};
inline constexpr Method<TriggerRepair, Triggered> kTriggerRepair{"trigger repair"};
inline constexpr Method<Inspect, Activity> kInspect{"inspect node"};
inline constexpr Method<CancelRepairs, Done> kCancelRepairs{"cancel repairs"};
inline constexpr OneWay<Disconnect> kDisconnect{"disconnect"};

}  // namespace detsim::jmx

#endif  // DETSIM_JMX_METHODS_H_
