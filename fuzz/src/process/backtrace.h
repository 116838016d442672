#ifndef DETSIM_PROCESS_BACKTRACE_H_
#define DETSIM_PROCESS_BACKTRACE_H_

#include <span>
#include <string>
#include <vector>

namespace detsim::runner {

struct Backtrace {
  // "Store::Put()  detsim+0x1f2e", where the offset is what addr2line takes. Ends with the last
  // frame of the code under test.
  std::vector<std::string> frames;
  // The innermost function that is not from a system library, or empty.
  std::string culprit;
};

// `addresses` are those of code in this process: an instruction, then return addresses.
Backtrace Symbolize(std::span<void* const> addresses);

// Turns the offsets in this program into "store.cc:12", if addr2line is installed and the program
// has debug information. It is slow, so it is kept for the failures that are shown.
std::vector<std::string> WithSourceLines(std::vector<std::string> frames);

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_BACKTRACE_H_
