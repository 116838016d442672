detsim_library(protocols
  SOURCES src/commit/coordinator.cc src/commit/shard.cc src/journal/journal.cc
          src/paxos/acceptor.cc src/paxos/client.cc src/paxos/replica.cc
  PROTOS detsim/commit/wire.proto detsim/paxos/wire.proto
  PUBLIC detsim::env)
