detsim_library(sim INSTALL
  SOURCES
    src/cluster/checks.cc
    src/cluster/cluster.cc
    src/cluster/holds.cc
    src/cluster/machine.cc
    src/cluster/node.cc
    src/cluster/node_faults.cc
    src/cluster/script.cc
    src/cluster/sim_env.cc
    src/cluster/traps.cc
    src/disk/durability.cc
    src/disk/file_system.cc
    src/disk/sim_disk.cc
    src/disk/sparse_bytes.cc
    src/faults/faults.cc
    src/faults/injector.cc
    src/network/link_faults.cc
    src/network/message.cc
    src/network/network.cc
    src/network/partitions.cc
    src/network/segments.cc
    src/network/sockets.cc
    src/network/streams.cc
    src/run/active_run.cc
    src/run/sim.cc
    src/run/world.cc
    src/tasks/context.cc
    src/tasks/dispatch.cc
    src/tasks/events.cc
    src/tasks/failures.cc
    src/tasks/fiber.cc
    src/tasks/lifecycle.cc
    src/tasks/waiting.cc
    src/trace/keys.cc
    src/trace/names.cc
    src/trace/project_root.cc
    src/trace/tracer.cc
  PUBLIC detsim::env detsim::results absl::flat_hash_map
  PRIVATE Boost::context absl::cleanup)

detsim_test(sim_test
  SOURCES tests/allocation_test.cc tests/containers_test.cc tests/disk_test.cc tests/failures_test.cc
          tests/fiber_test.cc tests/layers_test.cc tests/message_text_test.cc tests/nemesis_test.cc tests/network_test.cc
          tests/nodes_test.cc tests/position_test.cc tests/sparse_bytes_test.cc
          tests/streams_test.cc tests/tasks_test.cc
          tests/words_test.cc
  LINK detsim::sim)
if(DETSIM_BUILD_TESTS)
  target_compile_definitions(sim_test PRIVATE $<$<BOOL:${DETSIM_SANITIZE}>:DETSIM_SANITIZE>)

  add_library(model_includes_simulator OBJECT EXCLUDE_FROM_ALL
              tests/layering/model_includes_simulator.cc)
  target_link_libraries(model_includes_simulator PRIVATE detsim::env)
  set_target_properties(model_includes_simulator PROPERTIES UNITY_BUILD OFF
                                                            EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME Layering.AModelCannotIncludeTheSimulator
           COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target model_includes_simulator)
  set_tests_properties(Layering.AModelCannotIncludeTheSimulator PROPERTIES
                       PASS_REGULAR_EXPRESSION "detsim/sim.h.*(No such file|not found)")
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  target_compile_definitions(detsim_sim INTERFACE
    $<BUILD_INTERFACE:DETSIM_PROJECT_ROOT="${CMAKE_SOURCE_DIR}">)
endif()
