detsim_library(posix INSTALL
  SOURCES
    src/calls/accesses.cc
    src/calls/aio.cc
    src/calls/allocator.cc
    src/calls/attributes.cc
    src/calls/clocks.cc
    src/calls/descriptors.cc
    src/calls/devices.cc
    src/calls/entropy.cc
    src/calls/event_counter.cc
    src/calls/exit.cc
    src/calls/file_locks.cc
    src/calls/files.cc
    src/calls/fixed_files.cc
    src/calls/futex.cc
    src/calls/inet.cc
    src/calls/interfaces.cc
    src/calls/keys.cc
    src/calls/locks.cc
    src/calls/lookup.cc
    src/calls/machine.cc
    src/calls/mappings.cc
    src/calls/memory.cc
    src/calls/mutexes.cc
    src/calls/once.cc
    src/calls/overlay.cc
    src/calls/own_allocator.cc
    src/calls/paths.cc
    src/calls/pipes.cc
    src/calls/polling.cc
    src/calls/privileges.cc
    src/calls/random_device.cc
    src/calls/resolver.cc
    src/calls/resource_limits.cc
    src/calls/scheduling.cc
    src/calls/signals.cc
    src/calls/socket_options.cc
    src/calls/sockets.cc
    src/calls/system_calls.cc
    src/calls/system_files.cc
    src/calls/tcp.cc
    src/calls/threads.cc
    src/calls/timer_threads.cc
    src/calls/timers.cc
    src/calls/udp.cc
    src/calls/unix_sockets.cc
    src/core/address_space.cc
    src/core/arena.cc
    src/core/boundary.cc
    src/core/call_order.cc
    src/core/call_stacks.cc
    src/core/callers.cc
    src/core/cycle_counter.cc
    src/core/deadlocks.cc
    src/core/globals.cc
    src/core/heap.cc
    src/core/lock_lives.cc
    src/core/modules.cc
    src/core/next_definition.cc
    src/core/process.cc
    src/core/races.cc
    src/core/shadow_memory.cc
    src/core/signals.cc
    src/core/spin_loops.cc
    src/core/stack_switch.cc
    src/core/stacks.cc
    src/core/stuck_waits.cc
    src/core/thread.cc
    src/core/thread_storage.cc
    src/core/timeouts.cc
    src/forking.cc
    src/loading.cc
    src/posix.cc
    src/settings.cc
  PUBLIC detsim::sim
  PRIVATE detsim::symbols Boost::context absl::cleanup absl::flat_hash_map absl::node_hash_map
          absl::str_format absl::time ${CMAKE_DL_LIBS})
target_include_directories(detsim_posix PRIVATE ../preempt/include ${CMAKE_CURRENT_BINARY_DIR})
# As one object file, it brings all its replacements of C library functions into a program or none.
set_target_properties(detsim_posix PROPERTIES UNITY_BUILD ON)

detsim_library(posix_executable INSTALL SOURCES src/executable.cc PRIVATE detsim::posix)
set(is_executable $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
target_link_libraries(detsim_posix INTERFACE $<${is_executable}:detsim::posix_executable>)
target_link_options(detsim_posix INTERFACE $<${is_executable}:LINKER:--undefined=detsim_posix_preinit>)

# So that any system call can be refused by its name.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -E -dM -x c++ -include sys/syscall.h /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9]+" calls "${macros}")
list(TRANSFORM calls REPLACE "__NR_(.+) (.+)" "{\\2, \"\\1\"},")
list(SORT calls COMPARE NATURAL)
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT system_call_names.inc CONTENT "${calls}\n")

if(DETSIM_BUILD_TESTS)
  detsim_program(plain_program SOURCES tests/plain_program.cc LINK Threads::Threads)
  detsim_program(plain_program-c SOURCES tests/c_threads_program.cc LINK Threads::Threads)
  detsim_program(plain_program-leftovers SOURCES tests/leftovers_program.cc
                 LINK Threads::Threads ${CMAKE_DL_LIBS})
  detsim_program(plain_program-static SOURCES tests/static_program.cc LINK -static)
  set_target_properties(plain_program plain_program-c plain_program-leftovers plain_program-static
                        PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(plain_program PRIVATE -O0 -g)
  target_compile_options(plain_program-c PRIVATE -O0 -g)
  target_compile_options(plain_program-leftovers PRIVATE -O0 -g)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/tests/exec_test.sh)
  file(STRINGS ${script} cases REGEX "^[A-Z][A-Za-z]+\\(\\) {$")
  list(TRANSFORM cases REPLACE "\\(.*" "")
  if(DETSIM_BUILD_SCENARIOS)
    foreach(case IN LISTS cases)
      add_test(NAME Exec.${case}
               COMMAND ${script} $<TARGET_FILE:detsim> $<TARGET_FILE:plain_program> ${case})
    endforeach()
  endif()

  set(families events files inet mappings paths signals threads unix_sockets)
  list(TRANSFORM families REPLACE ".+" "tests/linux/\\0.cc" OUTPUT_VARIABLE sources)
  add_library(next_library SHARED tests/linux/next_library.cc)
  detsim_program(linux_cases SOURCES tests/linux/main.cc ${sources}
                 LINK next_library Threads::Threads)
  set_target_properties(linux_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # A tail call would make the lookup its caller's.
  target_compile_options(next_library PRIVATE -O0)
  target_compile_options(linux_cases PRIVATE -O0 -g)
  if(DETSIM_BUILD_SCENARIOS)
    foreach(family IN LISTS families)
      add_test(NAME AsOnLinux.${family}
               COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/linux_test.sh $<TARGET_FILE:detsim>
                       $<TARGET_FILE:linux_cases> ${family})
    endforeach()
  endif()

  add_library(counter_library SHARED tests/counter_library.cc)
  add_library(instrumented_library STATIC tests/instrumented_library.cc)
  target_link_libraries(instrumented_library PRIVATE detsim::preempt)
  foreach(name IN ITEMS plain_program-isolation plain_program-allocator)
    detsim_program(${name} SOURCES tests/isolation_program.cc LINK Threads::Threads counter_library)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_options(${name} PRIVATE -O0 -g)
  endforeach()
  target_compile_definitions(plain_program-allocator PRIVATE OWN_ALLOCATOR)
  detsim_test(posix_test SOURCES tests/abi_test.cc tests/nodes_test.cc tests/posix_test.cc
              LINK detsim::posix detsim::gtest counter_library instrumented_library)
  detsim_test(std_thread_test SOURCES tests/std_thread_test.cc LINK absl::function_ref)
endif()
