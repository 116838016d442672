#include "detsim/internal/cli/command_line.h"

int main(int argc, char** argv) { return detsim::runner::RunCommandLine({argv, argv + argc}); }
