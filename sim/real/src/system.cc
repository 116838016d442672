#include "system.h"

#include <unistd.h>

#include <algorithm>

namespace detsim::internal {

SocketAddress::SocketAddress(Address address) {
  raw_.sin_family = AF_INET;
  raw_.sin_addr.s_addr = htonl(address.ip);
  raw_.sin_port = htons(address.port);
}

Address SocketAddress::Of(int fd) {
  SocketAddress address;
  getsockname(fd, address.raw(), &address.size);
  return address.Get();
}

IoResult OpenSystemSocket(int type) {
  return SystemCall([&] { return socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
}

IoResult OpenBoundSocket(int type, Address& address) {
  const auto fd = static_cast<int>(OpenSystemSocket(type));
  if (fd < 0) return fd;
  // Lets a restarted server listen while its old connections linger.
  const int reuse = type == SOCK_STREAM ? 1 : 0;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  SocketAddress wanted(address);
  IoResult error = SystemCall([&] { return bind(fd, wanted.raw(), wanted.size); });
  if (error == 0 && type == SOCK_STREAM) error = SystemCall([&] { return listen(fd, SOMAXCONN); });
  if (error != 0) {
    close(fd);
    return error;
  }
  address = SocketAddress::Of(fd);
  return fd;
}

SharedFd::User::User(SharedFd& shared) : shared_(shared) {
  const std::lock_guard lock(shared_.mutex_);
  shared_.users_.push_back(&Waiter::Current());
}

SharedFd::User::~User() {
  const std::lock_guard lock(shared_.mutex_);
  shared_.users_.erase(std::ranges::find(shared_.users_, &Waiter::Current()));
  if (shared_.closed_) shared_.unused_.notify_all();
}

IoResult SharedFd::Use(absl::FunctionRef<IoResult(int)> work) {
  const User user(*this);
  return user.fd() < 0 ? -EBADF : work(fd_);
}

IoResult SharedFd::Await(short events, Instant deadline, absl::FunctionRef<IoResult(int)> work) {
  Waiter& waiter = Waiter::Current();
  return Use([&](int fd) -> IoResult {
    while (!closed_) {
      if (const IoResult interruption = waiter.Interruption()) return interruption;
      if (const IoResult result = work(fd); result != -EAGAIN) return result;
      const pollfd watched = {fd, events, 0};
      if (const IoResult error = waiter.Wait(deadline, true, {&watched, 1})) return error;
    }
    return -EBADF;
  });
}

void SharedFd::Close() {
  std::unique_lock lock(mutex_);
  if (closed_.exchange(true)) return;
  for (Waiter* const user : users_) user->Wake();
  unused_.wait(lock, [this] { return users_.empty(); });
  close(fd_);
}

}  // namespace detsim::internal
