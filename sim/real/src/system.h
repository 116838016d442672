// Small adapters to Linux's calls, and descriptors that one thread may close while others use them.

#ifndef DETSIM_SYSTEM_H_
#define DETSIM_SYSTEM_H_

#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "waiter.h"

namespace detsim::internal {

// Makes a system call, again if a signal interrupts it.
template <class Call>
IoResult SystemCall(Call call) {
  for (;;) {
    const IoResult result = call();
    if (result >= 0) return result;
    if (errno != EINTR) return -errno;
  }
}

// An Address in the form that the socket calls take and give.
class SocketAddress {
 public:
  explicit SocketAddress(Address address = {});
  // The one that `fd` is bound to.
  static Address Of(int fd);

  Address Get() const { return {ntohl(raw_.sin_addr.s_addr), ntohs(raw_.sin_port)}; }
  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&raw_); }

  socklen_t size = sizeof(sockaddr_in);

 private:
  sockaddr_in raw_{};
};

// A new non-blocking IPv4 socket of `type`, or an error.
IoResult OpenSystemSocket(int type);
// A new non-blocking IPv4 socket of `type`, bound to `address`, whose port it fills in.
IoResult OpenBoundSocket(int type, Address& address);

class SharedFd {
 public:
  // Keeps the descriptor open, and has the calling thread woken if it is being closed.
  class User {
   public:
    explicit User(SharedFd& shared);
    User(const User&) = delete;
    User& operator=(const User&) = delete;
    ~User();

    int fd() const { return shared_.closed_ ? -1 : shared_.fd_; }

   private:
    SharedFd& shared_;
  };

  explicit SharedFd(IoResult fd) : fd_(static_cast<int>(fd)) {}
  SharedFd(const SharedFd&) = delete;
  SharedFd& operator=(const SharedFd&) = delete;
  ~SharedFd() { Close(); }

  // Keeps the descriptor open during `work`, and gives its result, or else -EBADF.
  IoResult Use(absl::FunctionRef<IoResult(int fd)> work);

  // As Use, but waits for poll's `events` and tries again for as long as `work` gives -EAGAIN.
  // Interruptible.
  IoResult Await(short events, Instant deadline, absl::FunctionRef<IoResult(int fd)> work);

  // Ends the waits, and closes the descriptor once its users have left.
  void Close();

 private:
  const int fd_;
  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  std::condition_variable unused_;
  std::vector<Waiter*> users_;
};

// Open descriptors by id. `Entry` derives from SharedFd.
template <class Entry = SharedFd>
class FdTable {
 public:
  // Takes `fd` and gives its id. Passes an error on.
  IoResult Add(IoResult fd) {
    if (fd < 0) return fd;
    auto entry = std::make_shared<Entry>(fd);
    const std::lock_guard lock(mutex_);
    entries_.emplace(++last_id_, std::move(entry));
    return last_id_;
  }

  // Null if it is closed.
  std::shared_ptr<Entry> Find(IoId id) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    return found != entries_.end() ? found->second : nullptr;
  }

  // Makes one system call on it.
  IoResult Call(IoId id, absl::FunctionRef<IoResult(int fd)> call) {
    const std::shared_ptr<Entry> entry = Find(id);
    if (entry == nullptr) return -EBADF;
    return entry->Use([&](int fd) { return SystemCall([&] { return call(fd); }); });
  }

  void Close(IoId id) {
    if (const std::shared_ptr<Entry> entry = Find(id)) entry->Close();
    const std::lock_guard lock(mutex_);
    entries_.erase(id);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<IoId, std::shared_ptr<Entry>> entries_;
  IoId last_id_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_SYSTEM_H_
