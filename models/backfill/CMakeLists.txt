detsim_library(backfill
  SOURCES src/alarm.cc src/build.cc src/catalog.cc src/indexes.cc src/items.cc src/propagation.cc
          src/queue.cc src/reads.cc src/recovery.cc src/schema.cc src/server.cc src/sweep.cc
          src/ttl.cc
  PROTOS detsim/backfill/api.proto
  PUBLIC detsim::env detsim::cassandra)
