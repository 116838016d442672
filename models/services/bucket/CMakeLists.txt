detsim_library(bucket
  SOURCES src/client.cc src/server.cc src/storage.cc
  PROTOS detsim/bucket/wire.proto
  PUBLIC detsim::env)

detsim_test(bucket_test
  SOURCES tests/bucket_test.cc
  LINK detsim::bucket detsim::search)
