detsim_library(real INSTALL
  SOURCES src/real_disk.cc src/real_env.cc src/real_select.cc src/real_sockets.cc
          src/real_streams.cc
          src/system.cc src/threads.cc src/waiter.cc
  PUBLIC detsim::env
  PRIVATE Threads::Threads)
set_target_properties(detsim_real PROPERTIES UNITY_BUILD ON)
