// The process belongs to an ordinary user, who can become no other and may not change the machine.

#include <linux/capability.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "calls/descriptors.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

// -1 leaves an id as it is.
IoResult ChangeIds(Thread& /*thread*/, int real, int effective, int saved) {
  const auto stays = [](int id) { return id == kUserId || id == -1; };
  return stays(real) && stays(effective) && stays(saved) ? 0 : -EPERM;
}

// How many sets of 32 capabilities go with the header. The kernel answers one of an unknown version
// with its own.
int CountCapabilitySets(__user_cap_header_struct& header) {
  if (header.version == _LINUX_CAPABILITY_VERSION_1) return 1;
  if (header.version == _LINUX_CAPABILITY_VERSION_2) return 2;
  return std::exchange(header.version, _LINUX_CAPABILITY_VERSION_3) == _LINUX_CAPABILITY_VERSION_3
             ? 2
             : 0;
}

IoResult GetCapabilities(Thread& /*thread*/, __user_cap_header_struct* header,
                         __user_cap_data_struct* sets) {
  if (header == nullptr) return -EFAULT;
  const int count = CountCapabilitySets(*header);
  if (sets == nullptr) return 0;
  std::fill_n(sets, count, __user_cap_data_struct{});
  return count > 0 ? 0 : -EINVAL;
}

IoResult SetCapabilities(Thread& /*thread*/, __user_cap_header_struct* header,
                         const __user_cap_data_struct* sets) {
  if (header == nullptr || sets == nullptr) return -EFAULT;
  const int count = CountCapabilitySets(*header);
  if (count == 0) return -EINVAL;
  const auto has_any = [](const __user_cap_data_struct& set) {
    return (set.effective | set.permitted | set.inheritable) != 0;
  };
  return std::any_of(sets, sets + count, has_any) ? -EPERM : 0;
}

}  // namespace

void AddPrivilegeCalls(CallTable& table) {
  table.AddConstant({SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_setfsuid, SYS_setfsgid},
                    kUserId);
  table.AddEach({SYS_getresuid, SYS_getresgid},
                [](Thread&, uid_t* real, uid_t* effective, uid_t* saved) -> IoResult {
                  *real = *effective = *saved = kUserId;
                  return 0;
                });
  table.AddConstant({SYS_getgroups}, 0);
  table.AddEach({SYS_setuid, SYS_setgid}, [](Thread& thread, int id) {
    return id == -1 ? -EINVAL : ChangeIds(thread, id, id, id);
  });
  table.AddEach({SYS_setreuid, SYS_setregid}, [](Thread& thread, int real, int effective) {
    return ChangeIds(thread, real, effective, -1);
  });
  table.AddEach({SYS_setresuid, SYS_setresgid}, ChangeIds);
  table.Add(SYS_capget, GetCapabilities);
  table.Add(SYS_capset, SetCapabilities);
  table.AddConstant({SYS_setgroups, SYS_chroot, SYS_mount, SYS_umount2, SYS_unshare, SYS_setns,
                     SYS_sethostname, SYS_setdomainname, SYS_settimeofday, SYS_clock_settime,
                     SYS_syslog, SYS_bpf, SYS_userfaultfd, SYS_fanotify_init},
                    -EPERM);
  table.AddConstant({SYS_perf_event_open}, -EACCES);
}

}  // namespace detsim::internal::posix
