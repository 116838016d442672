// A disk's changes and faults in words.

#ifndef DETSIM_DISK_WORDING_H_
#define DETSIM_DISK_WORDING_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "disk/file_system.h"

namespace detsim::internal {

// A call on a disk, as far as its faults need to know.
struct Access {
  const char* action;  // Is followed by the path: "read of".
  std::string_view path;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

// "write to /wal, 24 bytes at 512".
std::string WordAccess(const Access& access);

std::string WordDiskFault(std::string_view node, const Access& access, const Label& label,
                          const Outcome& outcome);
std::string WordLoss(std::string_view node, const Change& change, const Outcome& outcome);

}  // namespace detsim::internal

#endif  // DETSIM_DISK_WORDING_H_
