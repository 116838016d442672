#include "core/call_order.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <cerrno>

namespace detsim::internal::posix {
namespace {

template <class T>
const T* PointerIn(std::int64_t argument) {
  return reinterpret_cast<const T*>(argument);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

void CallOrder::Send(Thread& thread, std::int64_t descriptor) {
  const auto channel = channels_.find(static_cast<int>(descriptor));
  if (channel == channels_.end()) return;
  races_.Release(thread, channel->second);
  if (channel->second != files_) races_.Release(thread, readiness_);
}

void CallOrder::Receive(Thread& thread, std::int64_t descriptor) {
  const auto channel = channels_.find(static_cast<int>(descriptor));
  if (channel != channels_.end()) races_.Acquire(thread, channel->second);
}

void CallOrder::Before(Thread& thread, const SystemCall& call) {
  switch (call.number) {
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_connect:
    case SYS_shutdown:
    case SYS_epoll_ctl:
    case SYS_timerfd_settime:
    case SYS_flock:
      return Send(thread, call.arguments[0]);
    case SYS_splice:
      return Send(thread, call.arguments[2]);
    case SYS_tee:
      return Send(thread, call.arguments[1]);
    case SYS_close:
      Send(thread, call.arguments[0]);
      channels_.erase(static_cast<int>(call.arguments[0]));
      return;
    case SYS_rename:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_unlink:
    case SYS_unlinkat:
      return races_.Release(thread, files_);
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
      races_.Release(thread, readiness_);
      return races_.Release(thread, signals_);
    default:
      return;
  }
}

void CallOrder::After(Thread& thread, const SystemCall& call, std::int64_t result) {
  if (result < 0 && result != -EPIPE && result != -ECONNRESET) return;
  if (result >= 0) TrackDescriptors(call, result);
  switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_splice:
    case SYS_tee:
    case SYS_flock:
      return Receive(thread, call.arguments[0]);
    case SYS_open:
    case SYS_openat:
      return races_.Acquire(thread, files_);
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
      if (result > 0) races_.Acquire(thread, readiness_);
      return;
    case SYS_rt_sigtimedwait:
      return races_.Acquire(thread, signals_);
    case SYS_mmap:
      return races_.Forget(PointerIn<void>(result), call.arguments[1]);
    case SYS_mremap:
      if (result != call.arguments[0]) races_.Forget(PointerIn<void>(result), call.arguments[2]);
      return;
    case SYS_munmap:
      return races_.Forget(PointerIn<void>(call.arguments[0]), call.arguments[1]);
    default:
      return;
  }
}

void CallOrder::TrackDescriptors(const SystemCall& call, std::int64_t result) {
  const auto opened = static_cast<int>(result);
  switch (call.number) {
    case SYS_open:
    case SYS_openat:
    case SYS_creat:
      channels_[opened] = files_;
      return;
    case SYS_socket:
    case SYS_accept:
    case SYS_accept4:
      channels_[opened] = network_;
      return;
    case SYS_signalfd:
    case SYS_signalfd4:
      channels_[opened] = signals_;
      return;
    case SYS_eventfd:
    case SYS_eventfd2:
    case SYS_timerfd_create:
    case SYS_epoll_create:
    case SYS_epoll_create1:
      channels_[opened] = races_.NewKey();
      return;
    case SYS_pipe:
    case SYS_pipe2:
      return OpenPair(call.arguments[0]);
    case SYS_socketpair:
      return OpenPair(call.arguments[3]);
    case SYS_fcntl:
      if (call.arguments[1] != F_DUPFD && call.arguments[1] != F_DUPFD_CLOEXEC) return;
      [[fallthrough]];
    case SYS_dup:
    case SYS_dup2:
    case SYS_dup3:
      return Duplicate(call.arguments[0], result);
    default:
      return;
  }
}

void CallOrder::OpenPair(std::int64_t descriptors) {
  const int* const ends = PointerIn<int>(descriptors);
  channels_[ends[0]] = channels_[ends[1]] = races_.NewKey();
}

void CallOrder::Duplicate(std::int64_t descriptor, std::int64_t copy) {
  const auto channel = channels_.find(static_cast<int>(descriptor));
  if (channel == channels_.end()) {
    channels_.erase(static_cast<int>(copy));
  } else {
    channels_[static_cast<int>(copy)] = channel->second;
  }
}

}  // namespace detsim::internal::posix
