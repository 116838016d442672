add_subdirectory(search)

# Worker processes, sweeps, replay files and the commands.
detsim_library(runner INSTALL
  SOURCES
    src/cli/arguments.cc
    src/cli/campaign.cc
    src/cli/check_command.cc
    src/cli/command_line.cc
    src/cli/console.cc
    src/cli/exec_command.cc
    src/cli/list_command.cc
    src/cli/merge_command.cc
    src/cli/replay_command.cc
    src/cli/report_command.cc
    src/cli/run_command.cc
    src/cli/shrink_command.cc
    src/cli/sweep_flags.cc
    src/exec/launch.cc
    src/exec/program_file.cc
    src/exec/source_lines.cc
    src/files/files.cc
    src/files/text_format.cc
    src/process/autopsy.cc
    src/process/backtrace.cc
    src/process/build_id.cc
    src/process/child.cc
    src/process/ending.cc
    src/process/interrupt.cc
    src/process/last_words.cc
    src/process/pool.cc
    src/process/uplink.cc
    src/process/worker.cc
    src/replay/divergence.cc
    src/replay/finding.cc
    src/replay/names.cc
    src/replay/page.cc
    src/replay/plan_codec.cc
    src/replay/record.cc
    src/replay/reduce.cc
    src/replay/replay.cc
    src/replay/replay_file.cc
    src/sweep/expectation.cc
    src/sweep/merge.cc
    src/sweep/results_file.cc
    src/sweep/sweep.cc
  PROTOS detsim/internal/replay.proto
  PUBLIC detsim::search detsim::reports
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> absl::cleanup absl::symbolize absl::time ${CMAKE_DL_LIBS})
target_compile_definitions(detsim_runner PRIVATE DETSIM_VERSION="${PROJECT_VERSION}")
# CLI11 takes far longer to optimize than to run.
set_source_files_properties(src/cli/command_line.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                               COMPILE_OPTIONS -O0)

# main(), for a program that registers scenarios.
detsim_library(main INSTALL SOURCES src/cli/main.cc PUBLIC detsim::runner)

# What `detsim exec` preloads into a program. A parent project's libraries may not suit a shared object.
if(TARGET detsim_posix AND PROJECT_IS_TOP_LEVEL)
  add_library(detsim_exec MODULE src/exec/preload.cc)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/src/exec/preload.map)
  set_target_properties(detsim_exec PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                               LINK_DEPENDS ${exports})
  target_include_directories(detsim_exec PRIVATE src)
  target_link_libraries(detsim_exec PRIVATE detsim::posix detsim::runner)
  target_link_options(detsim_exec PRIVATE LINKER:--version-script=${exports},--as-needed,-z,defs)
  detsim_set_build_options(detsim_exec)
  add_dependencies(detsim_main detsim_exec)
endif()

# DETSIM_TEST. The user chooses a main().
detsim_library(gtest INSTALL
  SOURCES src/gtest/sim_test.cc src/gtest/test_scenario.cc src/gtest/test_settings.cc
  PUBLIC detsim::search GTest::gtest
  PRIVATE detsim::runner absl::cleanup)

# Its other suites fail on purpose, and runner_test runs them.
detsim_test(gtest_subject FILTER Sound* SOURCES tests/gtest/subject.cc LINK detsim::gtest)

detsim_test(runner_test
  SOURCES
    tests/gtest/bridge_test.cc
    tests/runner/check_test.cc
    tests/runner/command_line_test.cc
    tests/runner/counter_scenario.cc
    tests/runner/flaky_scenario.cc
    tests/runner/formats_test.cc
    tests/runner/guard_test.cc
    tests/runner/merge_test.cc
    tests/runner/mishap_scenario.cc
    tests/runner/nothing_lost_test.cc
    tests/runner/program.cc
    tests/runner/replay_file_test.cc
    tests/runner/replay_test.cc
    tests/runner/report_test.cc
    tests/runner/shrink_test.cc
    tests/runner/sweep_test.cc
  LINK detsim::runner)
if(DETSIM_BUILD_TESTS)
  target_compile_definitions(runner_test PRIVATE
    DETSIM_RUNNER_TESTS="${CMAKE_CURRENT_SOURCE_DIR}/tests/runner"
    DETSIM_GTEST_SUBJECT="$<TARGET_FILE:gtest_subject>"
    DETSIM_GTEST_SUBJECT_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/tests/gtest/subject.cc")
  add_dependencies(runner_test gtest_subject)
  if(TARGET detsim_exec)
    detsim_program(recursing_program SOURCES tests/runner/recursing_program.cc)
    set_target_properties(recursing_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                       ${PROJECT_BINARY_DIR}/tests)
    target_compile_options(recursing_program PRIVATE -O0)
    target_sources(runner_test PRIVATE tests/runner/exec_test.cc)
    target_compile_definitions(runner_test PRIVATE
      DETSIM_RECURSING_PROGRAM="$<TARGET_FILE:recursing_program>")
    add_dependencies(runner_test detsim_exec recursing_program)
  endif()

  # .ci/browser builds this.
  detsim_program(page_subject SOURCES tests/pages/page_scenarios.cc LINK detsim::main)
  set_target_properties(page_subject PROPERTIES EXCLUDE_FROM_ALL ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(page_subject PRIVATE -O0)
endif()

if(DETSIM_FUZZERS)
  detsim_program(replay_fuzzer
    SOURCES tests/runner/counter_scenario.cc tests/runner/replay_fuzzer.cc
    LINK detsim::runner)
  target_include_directories(replay_fuzzer PRIVATE src)
  foreach(target detsim_search detsim_runner replay_fuzzer)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  target_link_options(detsim_search PUBLIC -fsanitize=fuzzer-no-link)
  target_link_options(replay_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
