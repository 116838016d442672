detsim_library(cassandra
  SOURCES src/cell_text.cc src/client.cc src/database.cc src/row.cc src/server.cc src/statement.cc
          src/storage.cc src/stored_row.cc src/table.cc
  PROTOS detsim/cassandra/wire.proto
  PUBLIC detsim::env
  PRIVATE absl::flat_hash_map)

detsim_test(cassandra_test
  SOURCES tests/cells_test.cc tests/faults_test.cc tests/linearizability_test.cc
          tests/statements_test.cc
  LINK detsim::cassandra detsim::search)
