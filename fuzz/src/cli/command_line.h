#ifndef DETSIM_CLI_COMMAND_LINE_H_
#define DETSIM_CLI_COMMAND_LINE_H_

namespace detsim::runner {

// The whole program, for the registered scenarios. Returns its exit status.
int RunCommandLine(int argc, const char* const* argv);

}  // namespace detsim::runner

#endif  // DETSIM_CLI_COMMAND_LINE_H_
