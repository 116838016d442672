#ifndef DETSIM_HOLDS_AGENT_METHODS_H_
#define DETSIM_HOLDS_AGENT_METHODS_H_

#include <cstdint>

#include "detsim/holds/api.pb.h"
#include "detsim/rpc.h"

namespace detsim::holds {

inline constexpr std::uint16_t kAgentPort = 10001;

// On the node's own files.
inline constexpr Method<Done, Done> kPing{"ping"};
inline constexpr Method<SnapshotRequest, Done> kTakeSnapshot{"take snapshot"};
inline constexpr Method<SnapshotRequest, Index> kIndexFiles{"index"};
inline constexpr Method<DiscardRequest, Done> kDiscard{"discard duplicates"};
inline constexpr Method<MoveRequest, Done> kMove{"move files"};
inline constexpr Method<LoadRequest, Done> kLoad{"load files"};

// On any bucket.
inline constexpr Method<ListingRequest, bucket::Page> kList{"list"};
inline constexpr Method<DownloadRequest, bucket::Content> kDownload{"download"};
inline constexpr Method<ObjectRequest, Done> kWrite{"write object"};
inline constexpr Method<HoldBatch, Done> kStartHolds{"start hold job"};
inline constexpr Method<JobRequest, Done> kAwaitJob{"await hold job"};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_AGENT_METHODS_H_
