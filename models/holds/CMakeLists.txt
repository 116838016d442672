detsim_library(holds
  SOURCES src/agent.cc src/agent_client.cc src/backup.cc src/catalog.cc src/disk.cc src/fence.cc
          src/hold_batcher.cc src/layout.cc src/manager.cc src/parallel.cc src/purge.cc
          src/release.cc src/restore.cc src/session.cc src/store.cc src/validate.cc
  PROTOS detsim/holds/api.proto
  PUBLIC detsim::bucket detsim::cassandra)

detsim_test(holds_test
  SOURCES tests/catalog_test.cc tests/hold_batcher_test.cc
  LINK detsim::holds detsim::sim)
