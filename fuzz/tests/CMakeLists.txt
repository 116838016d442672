# The runner is tested through its front ends, as users meet it.

# Its other suites fail on purpose, and runner_test runs them.
detsim_test(gtest_subject FILTER Sound* SOURCES gtest/subject.cc LINK detsim::gtest)

detsim_test(runner_test
  SOURCES
    gtest/bridge_test.cc
    runner/check_test.cc
    runner/command_line_test.cc
    runner/counter_scenario.cc
    runner/explain_test.cc
    runner/flaky_scenario.cc
    runner/formats_test.cc
    runner/guard_test.cc
    runner/merge_test.cc
    runner/mishap_scenario.cc
    runner/nemesis_test.cc
    runner/nothing_lost_test.cc
    runner/program.cc
    runner/replay_file_test.cc
    runner/replay_test.cc
    runner/report_test.cc
    runner/shrink_test.cc
    runner/sweep_test.cc
    runner/verdicts_scenario.cc
    runner/verdicts_test.cc
  LINK detsim::cli)
if(DETSIM_BUILD_TESTS)
  target_compile_definitions(runner_test PRIVATE
    DETSIM_RUNNER_TESTS="${CMAKE_CURRENT_SOURCE_DIR}/runner"
    DETSIM_GTEST_SUBJECT="$<TARGET_FILE:gtest_subject>"
    DETSIM_GTEST_SUBJECT_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/gtest/subject.cc")
  add_dependencies(runner_test gtest_subject)
  if(TARGET detsim_exec)
    detsim_program(recursing_program SOURCES runner/recursing_program.cc)
    set_target_properties(recursing_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                       ${PROJECT_BINARY_DIR}/tests)
    target_compile_options(recursing_program PRIVATE -O0)
    target_sources(runner_test PRIVATE runner/exec_test.cc)
    target_compile_definitions(runner_test PRIVATE
      DETSIM_RECURSING_PROGRAM="$<TARGET_FILE:recursing_program>")
    add_dependencies(runner_test detsim_exec recursing_program)
  endif()

  # .ci/browser builds this.
  detsim_program(page_subject SOURCES pages/page_scenarios.cc LINK detsim::main)
  set_target_properties(page_subject PROPERTIES EXCLUDE_FROM_ALL ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(page_subject PRIVATE -O0)
endif()

if(DETSIM_FUZZERS)
  detsim_program(replay_fuzzer
    SOURCES runner/counter_scenario.cc runner/replay_fuzzer.cc
    LINK detsim::runner)
  foreach(target detsim_search detsim_runner replay_fuzzer)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  target_link_options(detsim_search PUBLIC -fsanitize=fuzzer-no-link)
  target_link_options(replay_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
