# Programs on real libraries, under `detsim exec`.
function(add_exec_test name)
  add_test(NAME Libraries.${name}.RunsUnderExec
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exec_repeats_test.sh $<TARGET_FILE:detsim> ${ARGN})
endfunction()

function(add_exec_program name library)
  if(TARGET ${library})
    detsim_program(${name}_program SOURCES ${name}_program.cc LINK ${library} Threads::Threads)
    set_target_properties(${name}_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_options(${name}_program PRIVATE -O0)
    add_exec_test(${name} $<TARGET_FILE:${name}_program>)
  endif()
endfunction()

find_c_library(lmdb lmdb.h lmdb)
find_c_library(tbb tbb/info.h tbb)
find_c_library(zeromq zmq.h zmq)
find_package(OpenMP QUIET COMPONENTS CXX)
add_exec_program(lmdb libs::lmdb)
add_exec_program(openmp OpenMP::OpenMP_CXX)
add_exec_program(tbb libs::tbb)
add_exec_program(zeromq libs::zeromq)

# Debian's redis-tools has the server's executable under this name, and starts no service.
find_program(REDIS_PROGRAM redis-check-rdb)
if(REDIS_PROGRAM)
  set(server ${CMAKE_CURRENT_BINARY_DIR}/redis-server)
  file(CREATE_LINK ${REDIS_PROGRAM} ${server} SYMBOLIC)
  add_library(redis_client MODULE redis_client.cc)
  detsim_set_build_options(redis_client)
  add_exec_test(redis ${server} --bind 127.0.0.1 --loadmodule $<TARGET_FILE:redis_client>)
endif()

if(TARGET libs::libraft)
  file(GLOB replays CONFIGURE_DEPENDS ../replays/*.replay)
  add_test(NAME Libraries.libraft.PinnedReplaysFail
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pinned_test.sh $<TARGET_FILE:detsim-libs> ${replays})
  add_test(NAME Libraries.libraft.ItsBugsShowOnItsOwnFixture
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/raft_fixture_test.sh $<TARGET_FILE:raft_fixture_program>)
  find_program(STRACE_PROGRAM strace)
  if(STRACE_PROGRAM)
    detsim_program(raft_kill_program SOURCES raft_kill_program.cc LINK libs::libraft)
    set_target_properties(raft_kill_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME Libraries.libraft.ItsBugsShowWithoutDetsim
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/raft_kill_test.sh $<TARGET_FILE:raft_kill_program>)
  endif()
endif()
