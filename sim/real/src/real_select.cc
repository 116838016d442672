#include "real_select.h"

#include <poll.h>

#include <deque>
#include <optional>
#include <utility>

namespace detsim::internal {
namespace {

// While this lives, a flag that rises or a descriptor that closes wakes the calling thread.
class Subscription {
 public:
  Subscription(Threads& threads, const Watched& watched, std::shared_ptr<SharedFd> shared)
      : threads_(threads), watched_(watched), shared_(std::move(shared)) {
    if (watched_.flag != nullptr) threads_.Watch(watched_.flag);
    if (shared_ != nullptr) user_.emplace(*shared_);
  }
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() {
    if (watched_.flag != nullptr) threads_.Unwatch(watched_.flag);
  }

  // poll passes over a negative descriptor.
  pollfd ToPoll() const {
    return {user_ ? user_->fd() : -1, watched_.writes ? short{POLLOUT} : short{POLLIN}, 0};
  }

  bool IsReady(const pollfd& polled) const {
    return watched_.flag != nullptr ? watched_.flag->ready.load()
                                    : polled.fd < 0 || polled.revents != 0;
  }

 private:
  Threads& threads_;
  const Watched& watched_;
  std::shared_ptr<SharedFd> shared_;
  std::optional<SharedFd::User> user_;
};

}  // namespace

absl::StatusOr<std::vector<std::size_t>> AwaitAnyOnThread(
    Threads& threads, std::span<const Watched> watched, Instant deadline,
    absl::FunctionRef<std::shared_ptr<SharedFd>(const Descriptor&)> find) {
  Waiter& waiter = Waiter::Current();
  IoResult error = waiter.Interruption();
  while (error == 0) {
    std::deque<Subscription> subscriptions;
    std::vector<pollfd> fds;
    for (const Watched& each : watched) {
      subscriptions.emplace_back(threads, each,
                                 each.flag != nullptr ? nullptr : find(*each.descriptor));
      fds.push_back(subscriptions.back().ToPoll());
    }
    error = SystemCall([&] { return poll(fds.data(), fds.size(), 0); });
    if (error < 0) return IoError(error, "select");
    std::vector<std::size_t> ready;
    for (std::size_t i = 0; i < watched.size(); ++i) {
      if (subscriptions[i].IsReady(fds[i])) ready.push_back(i);
    }
    if (!ready.empty()) return ready;
    error = waiter.Wait(deadline, /*interruptible=*/true, fds);
  }
  return StatusOfWait(error);
}

}  // namespace detsim::internal
