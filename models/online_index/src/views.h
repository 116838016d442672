// Which values can be an index's key, and what a base write means for a view.

#ifndef DETSIM_ONLINE_INDEX_VIEWS_H_
#define DETSIM_ONLINE_INDEX_VIEWS_H_

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "detsim/online_index/behaviour.h"
#include "detsim/online_index/schema.h"

namespace detsim::online_index {

// Refuses a write that sets an invalid key of any index, finished or not. Absent keys are valid.
absl::Status CheckIndexKeys(const Schema& schema, const WriteItem& request);

// Where the row belongs in the index, if it is eligible.
std::optional<ViewKey> PlaceInView(const Behaviour& behaviour, const Index& index,
                                   const BaseRow& row);

// Deletes the old view row and inserts the new one. Both carry the timestamp of `next`, so they
// may arrive in any order with other updates, and any number of times.
std::vector<cassandra::Write> ViewUpdates(const Behaviour& behaviour, const Index& index,
                                          const BaseRow& old, const BaseRow& next);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_VIEWS_H_
