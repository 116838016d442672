detsim_library(cassandra
  SOURCES src/statement.cc
  PROTOS detsim/cassandra/wire.proto
  PUBLIC detsim::env)
