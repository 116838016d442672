#include "variants.h"

#include "checks.h"

namespace detsim::online_index {

const VariantTable<Behaviour>& Variants() {
  static const VariantTable<Behaviour> kTable = {
      {{"fixed", "reference", {}, "Computed keys, and a log from which a restart finishes writes"},
       {}},
      {{"typed-key-column",
        "upstream bug",
        {kTypeFollowsIndex, kActiveIsComplete, kIndexConverges},
        "A key is a typed column: values in the map go unindexed, and the type outlives the index"},
       {.key_storage = KeyStorage::kTypedColumn}},
      {{"move-to-column",
        "constructed",
        {kBaseUntouched},
        "A build moves key values from the map to a column, and deletion moves them back"},
       {.key_storage = KeyStorage::kMovedToColumn}},
      {{"no-type-skip",
        "constructed",
        {kOnlyEligible},
        "An item is indexed even if its key has another type"},
       {.skip_wrong_types = false}},
      {{"empty-key-indexed",
        "upstream bug",
        {kOnlyEligible},
        "An item is indexed even if its key is empty"},
       {.skip_empty_keys = false}},
      {{"key-limit-ignored",
        "upstream bug",
        {kOnlyEligible},
        "An item is indexed even if its key is longer than DynamoDB allows"},
       {.skip_oversize_keys = false}},
      // Skipping unstorable keys is masked by DynamoDB's lower limits.
      {{"oversize-stall",
        "upstream bug",
        {kBuildTerminates, kOnlyEligible},
        "A build retries forever a key that is too long to store"},
       {.skip_oversize_keys = false, .skip_unstorable_keys = false}},
      {{"active-too-early",
        "constructed",
        {kActiveIsComplete, kHonestStatus},
        "A node reports ACTIVE as soon as it has built its own part"},
       {.ask_every_node = false}},
      {{"no-write-drain",
        "constructed",
        {kIndexConverges},
        "A build does not wait for the writes that began before its index existed"},
       {.drain_writes = false}},
      {{"fresh-timestamps",
        "constructed",
        {kIndexConverges},
        "Copies get the current time, which beats a write that came after they were read"},
       {.stamp_copies = false}},
      {{"lost-view-update",
        "found here",
        {kIndexConverges},
        "Nothing finishes a write whose node crashed before its view updates had landed"},
       {.log_writes = false}},
  };
  return kTable;
}

}  // namespace detsim::online_index
