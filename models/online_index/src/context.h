#ifndef DETSIM_ONLINE_INDEX_CONTEXT_H_
#define DETSIM_ONLINE_INDEX_CONTEXT_H_

#include "detsim/cassandra/client.h"
#include "detsim/env.h"
#include "detsim/online_index/behaviour.h"
#include "detsim/online_index/server.h"
#include "schema_cache.h"

namespace detsim::online_index {

// What all the tasks of a node share.
struct Context {
  Env& env;
  const Config& config;
  const Behaviour& behaviour;
  SchemaCache& schemas;
  const cassandra::Client db{env, config.cassandra};
};

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_CONTEXT_H_
