#include "hold_batcher.h"

#include <utility>

#include "detsim/status_macros.h"

namespace detsim::holds {

HoldBatcher::HoldBatcher(Env& env, std::size_t batch_size, Send send)
    : env_(env), batch_size_(batch_size), send_(std::move(send)) {}

void HoldBatcher::Reconcile(const bucket::Metadata& listed, bool wanted) {
  if (listed.held() == wanted) return;
  Objects& objects = open_.at(wanted ? 1 : 0);
  objects.push_back(listed);
  if (objects.size() < batch_size_) return;
  env_.Sometimes("a hold batch fills up");
  if (!full_) {
    full_.emplace(env_, kUnbounded, Label("hold batches"));
    sender_ = env_.Spawn("hold-sender", [this] {
      for (auto batch = full_->Receive(); batch.ok(); batch = full_->Receive()) {
        Attempt(batch->hold, batch->objects);
      }
    });
  }
  full_->TrySend({wanted, std::exchange(objects, {})});
}

absl::Status HoldBatcher::Finish() {
  if (full_) {
    full_->Close();
    const absl::Status joined = sender_.Join();
    sender_.Stop();
    DETSIM_RETURN_IF_ERROR(joined);
  }
  Attempt(/*hold=*/true, std::exchange(open_[1], {}));
  Attempt(/*hold=*/false, std::exchange(open_[0], {}));
  return first_error_;
}

void HoldBatcher::Attempt(bool hold, const Objects& objects) {
  if (objects.empty()) return;
  const absl::Status interrupted = env_.Interruption();
  first_error_.Update(interrupted.ok() ? send_(hold, objects) : interrupted);
}

}  // namespace detsim::holds
