#include "calls/system_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <functional>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "calls/descriptors.h"
#include "calls/entropy.h"
#include "calls/fixed_files.h"
#include "calls/interfaces.h"
#include "calls/machine.h"

namespace detsim::internal::posix {
namespace {

// By path. A directory is there if a file is in it.
using SystemTree = std::map<std::string, std::function<std::string()>, std::less<>>;

constexpr int kResidentPages = 4096;

void AddLine(SystemTree& tree, std::string path, std::string line) {
  tree[std::move(path)] = [line = std::move(line)] { return line + "\n"; };
}

std::string FormatUuid(std::array<std::uint64_t, 2> bits) {
  return absl::StrFormat("%08x-%04x-4%03x-%04x-%012x\n", bits[0] >> 32, bits[0] >> 16 & 0xffff,
                         bits[0] & 0xfff, 0x8000 | bits[1] >> 50, bits[1] & 0xffff'ffff'ffff);
}

void AddProcessors(SystemTree& tree) {
  const std::string all = Concat("0-", kProcessors - 1);
  const std::string mask = Concat(absl::Hex((1 << kProcessors) - 1));
  const std::string system = "/sys/devices/system/";
  for (int i = 0; i < kProcessors; ++i) {
    const std::string processor = Concat(system, "cpu/cpu", i, "/");
    AddLine(tree, processor + "online", "1");
    AddLine(tree, processor + "cache/index0/coherency_line_size", "64");
    AddLine(tree, processor + "topology/physical_package_id", "0");
    AddLine(tree, processor + "topology/core_id", Concat(i));
    AddLine(tree, processor + "topology/core_siblings", mask);
    AddLine(tree, processor + "topology/core_siblings_list", all);
    AddLine(tree, processor + "topology/thread_siblings", Concat(absl::Hex(1 << i)));
    AddLine(tree, processor + "topology/thread_siblings_list", Concat(i));
  }
}

void AddDevices(SystemTree& tree, const Thread& thread) {
  AddProcessors(tree);
  for (const Interface& interface : InterfacesOf(thread.node)) {
    const std::string folder = Concat("/sys/class/net/", interface.name, "/");
    const auto& bytes = interface.hardware_address;
    AddLine(tree, folder + "address",
            absl::StrFormat("%02x:%02x:%02x:%02x:%02x:%02x", bytes[0], bytes[1], bytes[2], bytes[3],
                            bytes[4], bytes[5]));
    AddLine(tree, folder + "ifindex", Concat(interface.index));
    AddLine(tree, folder + "mtu", Concat(interface.mtu));
    AddLine(tree, folder + "operstate", "up");
  }
}

void AddKernel(SystemTree& tree, Thread& thread) {
  const utsname names = NamesOfMachine(&thread);
  const std::int64_t seconds = ToTimespec(thread.ReadClock(CLOCK_BOOTTIME)).tv_sec;
  AddLine(tree, "/proc/uptime", Concat(seconds, ".00 0.00"));
  AddLine(tree, "/proc/version", Concat("Linux version ", +names.release, " ", +names.version));
  AddLine(tree, "/proc/sys/kernel/hostname", names.nodename);
  AddLine(tree, "/proc/sys/kernel/osrelease", names.release);
  AddLine(tree, "/proc/sys/kernel/ostype", names.sysname);
  const std::uint64_t machine = Scramble(HashName(names.nodename));
  tree["/proc/sys/kernel/random/boot_id"] = [machine] {
    return FormatUuid({machine, Scramble(machine)});
  };
  tree["/proc/sys/kernel/random/uuid"] = [&thread] {
    std::array<std::uint64_t, 2> bits = {};
    FillRandomly(thread, {reinterpret_cast<char*>(bits.data()), sizeof bits});
    return FormatUuid(bits);
  };
}

// The files that are loaded, and the caller's stack. The rest is mostly the harness's.
std::string DescribeMappings(const Thread& thread) {
  std::string text =
      absl::StrFormat("%x-%x rw-p 00000000 00:00 0 [stack]\n", NumberOf(thread.stack.data()),
                      NumberOf(thread.stack.data()) + thread.stack.size());
  const std::string real = ReadOnHost("/proc/self/maps");
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(real, '\n'))) {
    if (line.find(" /") != line.npos && !line.ends_with("(deleted)")) text += line + "\n";
  }
  return text;
}

void AddOwnProcess(SystemTree& tree, const Thread& thread) {
  const int id = thread.process.id;
  const int threads = thread.process.live_threads;
  const std::string name = thread.node.name.substr(0, 15);
  AddLine(tree, "/proc/self/comm", name);
  AddLine(tree, "/proc/self/statm", Concat(kResidentPages, " ", kResidentPages, " 0 0 0 0 0"));
  std::string stat = Concat(id, " (", name, ") R 1 ", id, " ", id, " 0 -1 0 0 0 0 0 0 0 0 0 20 0 ",
                            threads, " 0 0 ", kResidentPages * 4096, " ", kResidentPages);
  for (int field = 25; field <= 52; ++field) stat += " 0";
  AddLine(tree, "/proc/self/stat", stat);
  AddLine(
      tree, "/proc/self/status",
      absl::StrFormat("Name:\t%1$s\nState:\tR (running)\nTgid:\t%2$d\nPid:\t%2$d\nPPid:\t1\n"
                      "TracerPid:\t0\nUid:\t%3$d\t%3$d\t%3$d\t%3$d\nGid:\t%3$d\t%3$d\t%3$d\t%3$d\n"
                      "VmPeak:\t%4$d kB\nVmSize:\t%4$d kB\nVmHWM:\t%4$d kB\nVmRSS:\t%4$d kB\n"
                      "Threads:\t%5$d\nCpus_allowed:\t%6$x\nCpus_allowed_list:\t0-%7$d\n"
                      "Mems_allowed:\t1\nMems_allowed_list:\t0",
                      name, id, kUserId, kResidentPages * 4, threads, (1 << kProcessors) - 1,
                      kProcessors - 1));
  tree["/proc/self/maps"] = [&thread] { return DescribeMappings(thread); };
  tree["/proc/self/cmdline"] = [&thread] {
    if (thread.process.is_whole_program) return ReadOnHost("/proc/self/cmdline");
    return thread.node.name + '\0';
  };
  for (const auto& [descriptor, slot] : thread.process.descriptors) {
    tree[Concat("/proc/self/fd/", descriptor)] = nullptr;
  }
  for (const auto& [pointer, other] : thread.layer.threads) {
    if (&other->process != &thread.process || other->finished) continue;
    AddLine(tree, Concat("/proc/self/task/", other->id, "/comm"),
            other->given_name.empty() ? name : other->given_name);
  }
}

bool IsWithin(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

// The part of the tree that has `path`, with `path` as the tree knows it.
std::pair<SystemTree, std::string> TreeWith(Thread& thread, std::string_view path) {
  std::pair<SystemTree, std::string> found = {{}, std::string(path)};
  auto& [tree, known_as] = found;
  const std::string by_id = Concat("/proc/", thread.process.id);
  for (const std::string_view self : {std::string_view(by_id), {"/proc/thread-self"}}) {
    if (IsWithin(path, self)) known_as = Concat("/proc/self", path.substr(self.size()));
  }
  for (const FixedFile& file : FixedFiles()) {
    tree[std::string(file.path)] = [&file] { return std::string(file.text); };
  }
  if (IsWithin(path, "/sys")) {
    AddDevices(tree, thread);
  } else {
    AddKernel(tree, thread);
    AddOwnProcess(tree, thread);
  }
  return found;
}

}  // namespace

std::string ReadOnHost(const char* path) {
  std::string text;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  std::array<char, 4096> part;
  for (ssize_t size = 0; (size = read(file, part.data(), part.size())) > 0;) {
    text.append(part.data(), size);
  }
  close(file);
  return text;
}

bool IsSystemPath(std::string_view path) {
  // That one is how programs find themselves.
  return (IsWithin(path, "/proc") && path != "/proc/self/exe") || IsWithin(path, "/sys");
}

int StatSystemPath(Thread& thread, std::string_view path, struct stat* info) {
  const auto [tree, known_as] = TreeWith(thread, path);
  const auto inside = tree.lower_bound(known_as + "/");
  const bool is_directory = inside != tree.end() && IsWithin(inside->first, known_as);
  if (!is_directory && !tree.contains(known_as)) return errno = ENOENT, -1;
  *info = {};
  info->st_ino = HashName(known_as) >> 32;
  info->st_mode = is_directory ? S_IFDIR | 0555 : S_IFREG | 0444;
  info->st_nlink = 1;
  info->st_blksize = 1024;
  return 0;
}

int OpenSystemFile(Thread& thread, std::string_view path) {
  const auto [tree, known_as] = TreeWith(thread, path);
  const auto file = tree.find(known_as);
  if (file == tree.end()) return errno = ENOENT, -1;
  if (file->second == nullptr) return errno = EACCES, -1;
  return OpenText(file->second());
}

std::map<std::string, unsigned char> ListSystemDirectory(Thread& thread, std::string_view path) {
  const auto [tree, known_as] = TreeWith(thread, path);
  std::map<std::string, unsigned char> names = {{".", DT_DIR}, {"..", DT_DIR}};
  for (const auto& [file, contents] : tree) {
    if (file == known_as || !IsWithin(file, known_as)) continue;
    const std::string rest = file.substr(known_as.size() + 1);
    names[rest.substr(0, rest.find('/'))] = rest.find('/') != rest.npos ? DT_DIR : DT_REG;
  }
  return names;
}

}  // namespace detsim::internal::posix
