// Memory is the real process's. A mapping of a simulated file is a copy.

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "calls/files.h"
#include "calls/system_calls.h"
#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

// Copies the bytes from `begin` to `end` of the file, as far as the mapping has them.
void Fill(const FileMapping& mapping, const Inode& file, std::uint64_t begin, std::uint64_t end) {
  begin = std::max(begin, mapping.offset);
  end = std::min(end, mapping.offset + mapping.memory.size());
  if (begin >= end) return;
  char* const target = &mapping.memory[begin - mapping.offset];
  mprotect(mapping.memory.data(), mapping.memory.size(), PROT_READ | PROT_WRITE);
  const std::size_t copied =
      begin < file.data.size() ? file.data.copy(target, end - begin, begin) : 0;
  // Only the page in which the file ends can be read beyond that.
  std::memset(target + copied, 0, std::min(end - begin - copied, kPageBytes));
  mprotect(mapping.memory.data(), mapping.memory.size(), mapping.protection);
}

void ForgetMappings(Process& process, const char* address, std::size_t size) {
  std::erase_if(process.mappings, [&](const FileMapping& mapping) {
    return mapping.memory.data() < address + size &&
           address < mapping.memory.data() + mapping.memory.size();
  });
}

IoResult MapMemory(Thread& thread, char* address, std::size_t size, int protection, int flags,
                   int descriptor, off_t offset) {
  if ((flags & MAP_FIXED) != 0) ForgetMappings(thread.process, address, size);
  if ((flags & MAP_ANONYMOUS) != 0) return CallKernel(*thread.system_call);
  const bool shared = (flags & MAP_TYPE) != MAP_PRIVATE;
  if (shared && (protection & PROT_WRITE) != 0) thread.Refuse(" for a shared, writable file");
  flags = (flags & ~MAP_TYPE) | MAP_PRIVATE;
  if (const auto host = Find<HostFile>(thread, descriptor)) {
    void* const memory = mmap(address, size, protection, flags, host->descriptor(), offset);
    return memory == MAP_FAILED ? -errno : reinterpret_cast<IoResult>(memory);
  }
  return With<DiskFile>(thread, descriptor, ENODEV, [&](DiskFile& file) -> IoResult {
    if ((file.flags & O_ACCMODE) == O_WRONLY) return -EACCES;
    if (offset < 0 || offset % kPageBytes != 0) return -EINVAL;
    void* const memory = mmap(address, size, protection, flags | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return -errno;
    const FileMapping mapping = {{static_cast<char*>(memory), size},
                                 protection,
                                 file.inode().number,
                                 static_cast<std::uint64_t>(offset)};
    Fill(mapping, file.inode(), 0, file.inode().data.size());
    if (shared) thread.process.mappings.push_back(mapping);
    return reinterpret_cast<IoResult>(memory);
  });
}

bool IsFileMapping(const Process& process, const char* address) {
  return std::ranges::any_of(process.mappings, [&](const FileMapping& mapping) {
    return Contains(mapping.memory, address);
  });
}

}  // namespace

void RefreshMappings(Process& process, const Inode& file, std::uint64_t offset,
                     std::uint64_t size) {
  for (const FileMapping& mapping : process.mappings) {
    if (mapping.inode == file.number) Fill(mapping, file, offset, offset + size);
  }
}

void AddMemoryCalls(CallTable& table) {
  table.Add(SYS_mmap, MapMemory);
  table.Add(SYS_munmap, [](Thread& thread, const char* address, std::size_t size) {
    ForgetMappings(thread.process, address, size);
    thread.layer.heap.ForgetWords(address, size);
    return CallKernel(*thread.system_call);
  });
  table.Add(SYS_mremap, [](Thread& thread, const char* address) {
    return IsFileMapping(thread.process, address) ? -ENOMEM : CallKernel(*thread.system_call);
  });
  table.Add(SYS_mprotect, [](Thread& thread, const char* address, off_t, int protection) {
    if ((protection & PROT_WRITE) != 0 && IsFileMapping(thread.process, address)) {
      thread.Refuse(" to make a shared file writable");
    }
    return CallKernel(*thread.system_call);
  });
  table.Add(SYS_madvise, [](Thread& thread, const char* address) {
    return IsFileMapping(thread.process, address) ? 0 : CallKernel(*thread.system_call);
  });
  table.AddReal({SYS_brk});
  table.AddConstant({SYS_msync, SYS_mlock, SYS_munlock, SYS_mlockall, SYS_munlockall}, 0);
}

}  // namespace detsim::internal::posix
