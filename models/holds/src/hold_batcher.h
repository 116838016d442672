#ifndef DETSIM_HOLDS_HOLD_BATCHER_H_
#define DETSIM_HOLDS_HOLD_BATCHER_H_

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "detsim/bucket/wire.pb.h"
#include "detsim/channel.h"
#include "detsim/env.h"

namespace detsim::holds {

// Collects hold changes into batches, and sends those one at a time without keeping the caller
// from its listing. Destroying it abandons what has not been sent.
class HoldBatcher {
 public:
  using Objects = std::vector<bucket::Metadata>;
  using Send = std::function<absl::Status(bool hold, const Objects& objects)>;

  HoldBatcher(Env& env, std::size_t batch_size, Send send);

  // Holds the object if it is wanted but unheld, and clears it if it is held but unwanted.
  void Reconcile(const bucket::Metadata& listed, bool wanted);

  // Sends the rest and waits. Every batch is attempted unless the caller is interrupted, and the
  // first error is returned.
  absl::Status Finish();

 private:
  struct Batch {
    bool hold;
    Objects objects;
  };

  void Attempt(bool hold, const Objects& objects);

  Env& env_;
  const std::size_t batch_size_;
  const Send send_;
  std::array<Objects, 2> open_;  // To clear, and to hold.
  absl::Status first_error_;
  // These two start with the first full batch.
  std::optional<Channel<Batch>> full_;
  Task sender_;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_HOLD_BATCHER_H_
