detsim_library(jmx
  SOURCES src/connection.cc src/inbox.cc src/server.cc
  PROTOS detsim/jmx/wire.proto
  PUBLIC detsim::env)

detsim_test(jmx_test
  SOURCES tests/jmx_test.cc
  LINK detsim::jmx detsim::sim)
