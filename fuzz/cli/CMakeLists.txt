# The commands.
detsim_library(cli INSTALL
  SOURCES
    src/cli/arguments.cc
    src/cli/campaign.cc
    src/cli/check_command.cc
    src/cli/command_line.cc
    src/cli/console.cc
    src/cli/exec_command.cc
    src/cli/explain_command.cc
    src/cli/host.cc
    src/cli/launch.cc
    src/cli/list_command.cc
    src/cli/merge_command.cc
    src/cli/program_file.cc
    src/cli/replay_command.cc
    src/cli/report_command.cc
    src/cli/run_command.cc
    src/cli/shrink_command.cc
    src/cli/sweep_flags.cc
  PUBLIC detsim::runner
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> absl::cleanup ${CMAKE_DL_LIBS})
# CLI11 is slow to compile. It is optimized all the same, since the linker may take this file's copy
# of a template, such as a member of std::string, for the whole program.
set_source_files_properties(src/cli/command_line.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# main(), for a program that registers scenarios.
detsim_library(main INSTALL SOURCES src/cli/main.cc PUBLIC detsim::cli)
