detsim_library(sim
  SOURCES
    src/cluster/cluster.cc
    src/cluster/faults.cc
    src/cluster/injector.cc
    src/cluster/node.cc
    src/cluster/sim_env.cc
    src/network/network.cc
    src/network/partitions.cc
    src/network/sockets.cc
    src/record/keys.cc
    src/record/names.cc
    src/record/tracer.cc
    src/record/wording.cc
    src/run/active_run.cc
    src/run/checks.cc
    src/run/phases.cc
    src/run/sim.cc
    src/run/traps.cc
    src/run/world.cc
    src/tasks/deadlock.cc
    src/tasks/dispatch.cc
    src/tasks/fiber.cc
    src/tasks/lifecycle.cc
    src/tasks/waiting.cc
  PROTOS detsim/internal/trace.proto
  PUBLIC detsim::env
  PRIVATE Boost::context absl::flat_hash_map)
# One translation unit lets the compiler inline along the whole path of a step.
set_target_properties(detsim_sim PROPERTIES UNITY_BUILD ON)
