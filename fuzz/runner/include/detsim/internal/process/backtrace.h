#ifndef DETSIM_INTERNAL_PROCESS_BACKTRACE_H_
#define DETSIM_INTERNAL_PROCESS_BACKTRACE_H_

#include <span>
#include <string>
#include <vector>

namespace detsim::runner {

struct Backtrace {
  // "Store::Put()  program+0x1f2e", which NameSourceLines understands. Ends with the last
  // frame of the code under test.
  std::vector<std::string> frames;
  // The innermost function that is not from a system library, or empty.
  std::string culprit;
};

// `addresses` are those of code in this process: an instruction, then return addresses.
Backtrace Symbolize(std::span<void* const> addresses);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_BACKTRACE_H_
