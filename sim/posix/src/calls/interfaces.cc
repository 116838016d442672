#include "calls/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace detsim::internal::posix {
namespace {

constexpr std::uint32_t kInterfaceNetmask = 0xff00'0000;

sockaddr InterfaceAddress(std::uint32_t ip) {
  const sockaddr_in address = {AF_INET, 0, {htonl(ip)}};
  sockaddr generic = {};
  std::memcpy(&generic, &address, sizeof address);
  return generic;
}

std::uint16_t HardwareTypeOf(const Interface& interface) {
  return (interface.flags & IFF_LOOPBACK) != 0 ? ARPHRD_LOOPBACK : ARPHRD_ETHER;
}

IoResult ListInterfaces(const NodeState& node, ifconf& list) {
  const auto interfaces = InterfacesOf(node);
  std::size_t count = interfaces.size();
  if (list.ifc_req != nullptr) count = std::min(count, std::max(list.ifc_len, 0) / sizeof(ifreq));
  for (std::size_t i = 0; i < count && list.ifc_req != nullptr; ++i) {
    list.ifc_req[i] = {};
    std::string_view(interfaces[i].name).copy(list.ifc_req[i].ifr_name, IFNAMSIZ);
    list.ifc_req[i].ifr_addr = InterfaceAddress(interfaces[i].ip);
  }
  list.ifc_len = static_cast<int>(count * sizeof(ifreq));
  return 0;
}

void DescribeInterface(const Interface& interface, unsigned request, ifreq& answer) {
  if (request == SIOCGIFNAME) {
    answer.ifr_name[std::string_view(interface.name).copy(answer.ifr_name, IFNAMSIZ)] = '\0';
  }
  if (request == SIOCGIFINDEX) answer.ifr_ifindex = static_cast<int>(interface.index);
  if (request == SIOCGIFFLAGS) answer.ifr_flags = static_cast<std::int16_t>(interface.flags);
  if (request == SIOCGIFMTU) answer.ifr_mtu = interface.mtu;
  if (request == SIOCGIFADDR) answer.ifr_addr = InterfaceAddress(interface.ip);
  if (request == SIOCGIFNETMASK) answer.ifr_netmask = InterfaceAddress(kInterfaceNetmask);
  if (request == SIOCGIFBRDADDR) {
    answer.ifr_broadaddr = InterfaceAddress(interface.ip | ~kInterfaceNetmask);
  }
  if (request == SIOCGIFHWADDR) {
    answer.ifr_hwaddr = {.sa_family = HardwareTypeOf(interface)};
    std::ranges::copy(interface.hardware_address, answer.ifr_hwaddr.sa_data);
  }
}

// What getifaddrs gives for one interface. freeifaddrs frees the whole list as one block.
struct InterfaceEntries {
  ifaddrs link;
  ifaddrs inet;
  sockaddr_ll hardware;
  sockaddr address;
  sockaddr netmask;
  sockaddr broadcast;
};

void FillEntries(const Interface& interface, InterfaceEntries& entries) {
  entries.hardware.sll_family = AF_PACKET;
  entries.hardware.sll_ifindex = static_cast<int>(interface.index);
  entries.hardware.sll_hatype = HardwareTypeOf(interface);
  entries.hardware.sll_halen = interface.hardware_address.size();
  std::ranges::copy(interface.hardware_address, entries.hardware.sll_addr);
  entries.address = InterfaceAddress(interface.ip);
  entries.netmask = InterfaceAddress(kInterfaceNetmask);
  entries.broadcast = InterfaceAddress(interface.ip | ~kInterfaceNetmask);
  entries.link.ifa_name = entries.inet.ifa_name = const_cast<char*>(interface.name);
  entries.link.ifa_flags = entries.inet.ifa_flags = interface.flags;
  entries.link.ifa_addr = reinterpret_cast<sockaddr*>(&entries.hardware);
  entries.inet.ifa_addr = &entries.address;
  entries.inet.ifa_netmask = &entries.netmask;
  entries.inet.ifa_broadaddr = &entries.broadcast;
  entries.link.ifa_next = &entries.inet;
}

}  // namespace

std::array<Interface, 2> InterfacesOf(const NodeState& node) {
  const auto byte = [&](int shift) { return static_cast<std::uint8_t>(node.ip >> shift); };
  constexpr unsigned kUp = IFF_UP | IFF_RUNNING;
  return {{{"lo", 1, kUp | IFF_LOOPBACK, 65'536, INADDR_LOOPBACK, {}},
           {"eth0",
            2,
            kUp | IFF_BROADCAST,
            1500,
            node.ip,
            {2, 0, byte(24), byte(16), byte(8), byte(0)}}}};
}

std::optional<IoResult> AskAboutInterfaces(const NodeState& node, unsigned request,
                                           void* argument) {
  constexpr std::array<unsigned, 9> kRequests = {SIOCGIFCONF,    SIOCGIFNAME,    SIOCGIFINDEX,
                                                 SIOCGIFFLAGS,   SIOCGIFMTU,     SIOCGIFADDR,
                                                 SIOCGIFNETMASK, SIOCGIFBRDADDR, SIOCGIFHWADDR};
  if (std::ranges::count(kRequests, request) == 0) return std::nullopt;
  if (argument == nullptr) return -EFAULT;
  if (request == SIOCGIFCONF) return ListInterfaces(node, *static_cast<ifconf*>(argument));
  ifreq& asked = *static_cast<ifreq*>(argument);
  for (const Interface& interface : InterfacesOf(node)) {
    if (request == SIOCGIFNAME ? asked.ifr_ifindex == static_cast<int>(interface.index)
                               : std::strncmp(asked.ifr_name, interface.name, IFNAMSIZ) == 0) {
      DescribeInterface(interface, request, asked);
      return 0;
    }
  }
  return -ENODEV;
}

// The C library's own ask the kernel over netlink.
extern "C" {

int getifaddrs(ifaddrs** list) noexcept {
  if (current_thread == nullptr) return DETSIM_REAL(getifaddrs)(list);
  const auto interfaces = DETSIM_ENTER(getifaddrs, InterfacesOf(thread.node));
  auto* const entries =
      static_cast<InterfaceEntries*>(std::calloc(interfaces.size(), sizeof(InterfaceEntries)));
  if (entries == nullptr) return -1;
  for (std::size_t i = 0; i < interfaces.size(); ++i) {
    FillEntries(interfaces[i], entries[i]);
    if (i > 0) entries[i - 1].inet.ifa_next = &entries[i].link;
  }
  *list = &entries->link;
  return 0;
}

struct if_nameindex* if_nameindex() noexcept {
  using Entry = struct if_nameindex;
  if (current_thread == nullptr) return DETSIM_REAL(if_nameindex)();
  const auto interfaces = DETSIM_ENTER(if_nameindex, InterfacesOf(thread.node));
  auto* const entries = static_cast<Entry*>(std::calloc(interfaces.size() + 1, sizeof(Entry)));
  for (std::size_t i = 0; i < interfaces.size() && entries != nullptr; ++i) {
    entries[i] = {interfaces[i].index, strdup(interfaces[i].name)};
  }
  return entries;
}

}  // extern "C"

}  // namespace detsim::internal::posix
