#include "detsim/cassandra/statement.h"

#include <chrono>

namespace detsim::cassandra {

Write::Write(Mutation::Kind kind, const Key& key, const Cells& cells) {
  mutation_.set_kind(kind);
  mutation_.set_table(key.table.data(), key.table.size());
  mutation_.set_partition(key.partition.data(), key.partition.size());
  // Setting a field allocates, even to nothing.
  if (!key.clustering.empty()) {
    mutation_.set_clustering(key.clustering.data(), key.clustering.size());
  }
  if (!cells.text().empty()) mutation_.set_set(cells.text());
}

Write& Write::At(Timestamp timestamp) {
  mutation_.set_timestamp(timestamp);
  return *this;
}

Write& Write::Ttl(Duration ttl) {
  mutation_.set_ttl_us(std::chrono::ceil<std::chrono::microseconds>(ttl).count());
  return *this;
}

Write& Write::IfExists() {
  mutation_.set_if_row(Mutation::EXISTS);
  return *this;
}

Write& Write::IfNotExists() {
  mutation_.set_if_row(Mutation::NOT_EXISTS);
  return *this;
}

Write& Write::If(const Cells& expected) {
  mutation_.set_if_cells(expected.text());
  return *this;
}

}  // namespace detsim::cassandra
