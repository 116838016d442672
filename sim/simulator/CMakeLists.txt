detsim_library(sim INSTALL
  SOURCES
    src/cluster/cluster.cc
    src/cluster/faults.cc
    src/cluster/injector.cc
    src/cluster/node.cc
    src/cluster/sim_env.cc
    src/disk/durability.cc
    src/disk/file_system.cc
    src/disk/sim_disk.cc
    src/disk/wording.cc
    src/network/network.cc
    src/network/partitions.cc
    src/network/segments.cc
    src/network/sockets.cc
    src/network/streams.cc
    src/record/keys.cc
    src/record/names.cc
    src/record/tracer.cc
    src/record/wording.cc
    src/run/active_run.cc
    src/run/checks.cc
    src/run/phases.cc
    src/run/sim.cc
    src/run/sim_access.cc
    src/run/traps.cc
    src/run/world.cc
    src/tasks/deadlock.cc
    src/tasks/dispatch.cc
    src/tasks/fiber.cc
    src/tasks/lifecycle.cc
    src/tasks/waiting.cc
  PUBLIC detsim::env detsim::results
  PRIVATE Boost::context absl::flat_hash_map)

detsim_test(sim_test
  SOURCES tests/allocation_test.cc tests/disk_test.cc tests/failures_test.cc tests/network_test.cc
          tests/nodes_test.cc tests/message_text_test.cc tests/position_test.cc tests/streams_test.cc tests/tasks_test.cc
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
