// Everything that differs between the three kinds of KeyStorage. With computed keys none of these
// does anything.

#ifndef DETSIM_ONLINE_INDEX_KEY_STORAGE_H_
#define DETSIM_ONLINE_INDEX_KEY_STORAGE_H_

#include <string_view>

#include "absl/status/status.h"
#include "context.h"
#include "detsim/online_index/schema.h"

namespace detsim::online_index {

// Brings the schema's columns in line with its indexes. A local index's key is always a column.
void DeclareColumns(const Behaviour& behaviour, Schema& schema);

// The attribute as an index sees it, or null.
const Attribute* FindKeyAttribute(const Behaviour& behaviour, const BaseRow& row,
                                  std::string_view name);

// What a build does to an eligible base row before it copies it.
absl::Status PrepareBaseRow(const Context& context, const Index& index, const BaseRow& row);

// What deleting an index does to the base rows. `schema` no longer has the index.
absl::Status RestoreBaseRows(const Context& context, const Schema& schema);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_KEY_STORAGE_H_
