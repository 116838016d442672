#ifndef DETSIM_BUCKET_METHODS_H_
#define DETSIM_BUCKET_METHODS_H_

#include "detsim/bucket/wire.pb.h"
#include "detsim/rpc.h"

namespace detsim::bucket {

inline constexpr Method<ReadRequest, Metadata> kStatMethod{"Bucket.Stat"};
inline constexpr Method<ReadRequest, Content> kGetMethod{"Bucket.Get"};
inline constexpr Method<ListRequest, Page> kListMethod{"Bucket.List"};
inline constexpr Method<WriteRequest, Written> kWriteMethod{"Bucket.Write"};

}  // namespace detsim::bucket

#endif  // DETSIM_BUCKET_METHODS_H_
