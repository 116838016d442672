detsim_library(online_index
  SOURCES src/builder.cc src/definitions.cc src/items.cc src/key_storage.cc src/reads.cc
          src/schema.cc src/schema_cache.cc src/server.cc src/tables.cc src/views.cc src/writes.cc
  PROTOS detsim/online_index/api.proto
  PUBLIC detsim::cassandra)
