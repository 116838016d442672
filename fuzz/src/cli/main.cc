#include "cli/command_line.h"

int main(int argc, char** argv) { return detsim::runner::RunCommandLine(argc, argv); }
