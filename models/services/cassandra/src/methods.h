#ifndef DETSIM_CASSANDRA_METHODS_H_
#define DETSIM_CASSANDRA_METHODS_H_

#include "detsim/cassandra/wire.pb.h"
#include "detsim/rpc.h"

namespace detsim::cassandra {

inline constexpr Method<Select, Rows> kSelectMethod{"Cassandra.Select"};
inline constexpr Method<Mutation, Written> kWriteMethod{"Cassandra.Write"};
inline constexpr Method<Batch, Written> kBatchMethod{"Cassandra.Batch"};
inline constexpr Method<SchemaChange, Written> kSchemaMethod{"Cassandra.ChangeSchema"};
inline constexpr Method<ListNames, Names> kListMethod{"Cassandra.List"};
inline constexpr Method<ReadClock, Clock> kClockMethod{"Cassandra.Now"};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_METHODS_H_
