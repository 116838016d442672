#ifndef DETSIM_EXEC_SOURCE_LINES_H_
#define DETSIM_EXEC_SOURCE_LINES_H_

#include <string>

namespace detsim::runner {

// Replaces each "program+0x1a2b", as the POSIX layer writes a place in the executable, by
// "file.cc:31", where addr2line and the debugging information allow. For readers only: keys and
// identities keep the offset, which is the same on every machine.
void NameSourceLines(std::string& text);

}  // namespace detsim::runner

#endif  // DETSIM_EXEC_SOURCE_LINES_H_
