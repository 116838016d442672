#include "calls/fixed_files.h"

#include <sys/mman.h>
#include <unistd.h>

#include "calls/descriptors.h"
#include "calls/machine.h"

namespace detsim::internal::posix {
namespace {

static_assert(kProcessors == 4 && kMemoryBytes == 8'388'608ULL << 10 && kMaxDescriptors == 16'384,
              "the texts below say so");

// The features are those of every x86-64. `cpuid` gives the real processor's.
#define DETSIM_PROCESSOR(number)                                                      \
  "processor\t: " #number                                                             \
  "\nvendor_id\t: detsim\nmodel name\t: Simulated processor\ncpu MHz\t\t: 1000.000\n" \
  "cache size\t: 1024 KB\nphysical id\t: 0\nsiblings\t: 4\ncore id\t\t: " #number     \
  "\ncpu cores\t: 4\nflags\t\t: fpu tsc cx8 cmov mmx fxsr sse sse2 lm constant_tsc\n\n"

constexpr FixedFile kFixedFiles[] = {
    {"/proc/cpuinfo",
     DETSIM_PROCESSOR(0) DETSIM_PROCESSOR(1) DETSIM_PROCESSOR(2) DETSIM_PROCESSOR(3)},
    {"/proc/filesystems", "\text4\n"},
    {"/proc/loadavg", "0.00 0.00 0.00 1/1 1\n"},
    {"/proc/meminfo",
     "MemTotal:        8388608 kB\nMemFree:         8388608 kB\nMemAvailable:    8388608 kB\n"
     "Buffers:               0 kB\nCached:                0 kB\nSwapTotal:             0 kB\n"
     "SwapFree:              0 kB\n"},
    {"/proc/mounts", "/dev/root / ext4 rw 0 0\n"},
    {"/proc/self/cgroup", "0::/\n"},
    {"/proc/self/mountinfo", "1 1 8:1 / / rw - ext4 /dev/root rw\n"},
    {"/proc/self/mounts", "/dev/root / ext4 rw 0 0\n"},
    {"/proc/self/oom_score_adj", "0\n"},
    {"/proc/stat",
     "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0\n"
     "cpu2 0 0 0 0 0 0 0 0 0 0\ncpu3 0 0 0 0 0 0 0 0 0 0\nbtime 1704067200\n"},
    {"/proc/sys/fs/file-max", "16384\n"},
    {"/proc/sys/kernel/pid_max", "4194304\n"},
    {"/proc/sys/net/core/somaxconn", "4096\n"},
    {"/proc/sys/vm/max_map_count", "65530\n"},
    {"/proc/sys/vm/overcommit_memory", "1\n"},
    {"/sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc\n"},
    {"/sys/devices/system/cpu/cpu0/tsc_freq_khz", "1000000\n"},
    {"/sys/devices/system/cpu/kernel_max", "63\n"},
    {"/sys/devices/system/cpu/online", "0-3\n"},
    {"/sys/devices/system/cpu/possible", "0-3\n"},
    {"/sys/devices/system/cpu/present", "0-3\n"},
    {"/sys/devices/system/node/node0/cpulist", "0-3\n"},
    {"/sys/devices/system/node/node0/cpumap", "f\n"},
    {"/sys/devices/system/node/online", "0\n"},
    {"/sys/devices/system/node/possible", "0\n"},
    {"/sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]\n"}};

#undef DETSIM_PROCESSOR

}  // namespace

std::span<const FixedFile> FixedFiles() { return kFixedFiles; }

int OpenText(std::string_view text) {
  const int descriptor = memfd_create("detsim", MFD_CLOEXEC);
  if (descriptor < 0 || pwrite(descriptor, text.data(), text.size(), 0) >= 0) return descriptor;
  close(descriptor);
  return -1;
}

}  // namespace detsim::internal::posix
