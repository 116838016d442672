// The manifests in a cluster's buckets, as listings show them.

#ifndef DETSIM_HOLDS_CATALOG_H_
#define DETSIM_HOLDS_CATALOG_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/bucket/wire.pb.h"
#include "session.h"

namespace detsim::holds {

struct ListedManifest {
  enum Kind {
    kRegular,
    kTwin,  // A temporary whose regular manifest exists in the same bucket.
    kLone,  // Any other temporary.
  };

  std::string bucket;
  std::string place;
  std::string snapshot;
  Kind kind = kRegular;
  bucket::Metadata object;
  bool twin_held = false;
};

using Catalog = std::vector<ListedManifest>;

// Adds the next object of `bucket`'s listing, if it is a manifest.
void AddToCatalog(Catalog& catalog, const std::string& bucket, bucket::Metadata object);

absl::StatusOr<Catalog> ListManifests(const Session& session,
                                      const std::vector<std::string>& buckets);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_CATALOG_H_
