# Stands in for ThreadSanitizer's run-time library.
detsim_library(preempt INSTALL
  SOURCES src/accesses.cc src/annotations.cc src/atomic_waits.cc src/atomics.cc src/guards.cc
          src/layer.cc)
# It asks nothing of its user's language.
set_target_properties(detsim_preempt PROPERTIES INTERFACE_COMPILE_FEATURES "")
target_compile_options(detsim_preempt PRIVATE -mcx16 -fno-exceptions)
set_target_properties(detsim_preempt PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
# Compile options only: on a link line, -fsanitize would add the sanitizer's own library.
set(gnu $<OR:$<COMPILE_LANG_AND_ID:C,GNU>,$<COMPILE_LANG_AND_ID:CXX,GNU>>)
set(clang $<OR:$<COMPILE_LANG_AND_ID:C,Clang>,$<COMPILE_LANG_AND_ID:CXX,Clang>>)
target_compile_options(detsim_preempt INTERFACE
  -fsanitize=thread
  $<${gnu}:-Wno-tsan>
  $<${gnu}:--param=tsan-instrument-func-entry-exit=0>
  $<${gnu}:-U__SANITIZE_THREAD__>
  $<${clang}:-mllvm=-tsan-instrument-read-before-write>)

if(DETSIM_BUILD_TESTS AND DETSIM_BUILD_SCENARIOS)
  foreach(program detector_program racy_program waiting_program)
    detsim_program(${program} SOURCES tests/${program}.cc LINK detsim::preempt Threads::Threads)
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_options(${program} PRIVATE -g)
  endforeach()
  # Higher levels merge functions and turn calls into jumps, which the cases' stacks would show.
  target_compile_options(detector_program PRIVATE -O1 -fno-optimize-sibling-calls)
  target_compile_options(waiting_program PRIVATE -O1 -fno-optimize-sibling-calls)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/tests/preempt_test.sh)
  file(STRINGS ${script} cases REGEX "^[A-Z][A-Za-z]+\\(\\) {$")
  list(TRANSFORM cases REPLACE "\\(.*" "")
  foreach(case IN LISTS cases)
    add_test(NAME Preempt.${case}
             COMMAND ${script} $<TARGET_FILE:detsim> $<TARGET_FILE:racy_program> ${case}
                     ${CMAKE_CXX_COMPILER} $<TARGET_FILE_DIR:detsim_preempt>)
  endforeach()
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/tests/thread_bugs_test.sh)
  file(STRINGS ${script} cases REGEX "^[A-Z][A-Za-z]+\\(\\) {$")
  list(TRANSFORM cases REPLACE "\\(.*" "")
  foreach(case IN LISTS cases)
    add_test(NAME ThreadBugs.${case}
             COMMAND ${script} $<TARGET_FILE:detsim> $<TARGET_FILE:waiting_program> ${case}
                     ${CMAKE_CXX_COMPILER_ID})
  endforeach()
endif()
