// Memory is the real process's.

#include "calls/memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "calls/files.h"
#include "calls/mappings.h"
#include "calls/system_calls.h"
#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

FileMappings& MappingsOf(Thread& thread) { return thread.process.StateOf<FileMappings>(); }

bool IsPageAligned(const void* address) { return NumberOf(address) % kPageBytes == 0; }

void NoteChangeOfMappings(Thread& thread, const char* address, std::size_t size) {
  if (!thread.layer.address_space.Covers(address, size)) {
    thread.engine.leftovers = Leftovers::kMappings;
  }
}

// 0, or why the description cannot be mapped so.
IoResult CheckMappable(const Description* description, int protection, int flags) {
  if (description == nullptr || (description->flags & O_PATH) != 0) return -EBADF;
  if ((flags & MAP_TYPE) == MAP_SHARED_VALIDATE && (flags & MAP_SYNC) != 0) return -EOPNOTSUPP;
  const bool stores = (flags & MAP_TYPE) != MAP_PRIVATE && (protection & PROT_WRITE) != 0;
  if (!description->reads() || (stores && !description->writes())) return -EACCES;
  return S_ISREG(description->Stat().st_mode) || IsZeroDevice(*description) ? 0 : -ENODEV;
}

IoResult RemapMemory(Thread& thread, char* address, std::size_t size, std::size_t new_size,
                     int flags, char* target) {
  NoteChangeOfMappings(thread, address, size);
  if ((flags & MREMAP_FIXED) != 0) NoteChangeOfMappings(thread, target, new_size);
  void* const moved = thread.layer.address_space.Remap(address, size, new_size, flags, target);
  if (moved == MAP_FAILED) return -errno;
  MappingsOf(thread).Move({address, size}, {static_cast<char*>(moved), new_size});
  return reinterpret_cast<IoResult>(moved);
}

IoResult ProtectMemory(Thread& thread, char* address, std::size_t size, int protection) {
  const bool stores = (protection & PROT_WRITE) != 0;
  if (const IoResult error = stores ? MappingsOf(thread).AllowStores({address, size}) : 0) {
    return error;
  }
  NoteChangeOfMappings(thread, address, size);
  return CallKernel(*thread.system_call);
}

IoResult SyncMemory(Thread& thread, char* address, std::size_t size, int flags) {
  // The real kernel checks the arguments, and has nothing to write.
  if (const IoResult error = CallKernel(*thread.system_call)) return error;
  return (flags & MS_SYNC) != 0 ? MappingsOf(thread).Sync(thread, {address, size}) : 0;
}

// All else is a hint, even MADV_FREE, whose effect would depend on the real machine's load.
IoResult AdviseOnMemory(Thread& thread, char* address, std::size_t size, int advice) {
  constexpr int kLastAdviceOfLinux61 = 25;
  if (!IsPageAligned(address) || advice < 0 || advice > kLastAdviceOfLinux61) return -EINVAL;
  if (advice == MADV_REMOVE && MappingsOf(thread).Overlaps({address, size})) return -EOPNOTSUPP;
  return advice == MADV_DONTNEED || advice == MADV_REMOVE ? CallKernel(*thread.system_call) : 0;
}

// Every page that is mapped counts as resident.
IoResult FindResidentPages(Thread& thread, char* /*address*/, std::size_t size, char* pages) {
  if (const IoResult error = CallKernel(*thread.system_call)) return error;
  std::fill_n(pages, (size + kPageBytes - 1) / kPageBytes, 1);
  return 0;
}

}  // namespace

void PrepareMemoryCalls(Process& process) { process.StateOf<FileMappings>(); }

IoResult MapMemory(Thread& thread, char* address, std::size_t size, int protection, int flags,
                   int descriptor, off_t offset) {
  const int type = flags & MAP_TYPE;
  if (offset % kPageBytes != 0 || type < MAP_SHARED || type > MAP_SHARED_VALIDATE) return -EINVAL;
  const auto file = (flags & MAP_ANONYMOUS) == 0 ? Find(thread, descriptor) : nullptr;
  if ((flags & MAP_ANONYMOUS) == 0) {
    if (const IoResult error = CheckMappable(file.get(), protection, flags)) return error;
    if (offset < 0) return -EINVAL;
    if (!IsZeroDevice(*file)) flags = (flags & ~MAP_TYPE) | MAP_PRIVATE | MAP_NORESERVE;
  }
  if ((flags & MAP_FIXED) != 0) NoteChangeOfMappings(thread, address, size);
  const auto* const host = dynamic_cast<const HostFile*>(file.get());
  AddressSpace& space = thread.layer.address_space;
  void* const mapped = host != nullptr
                           ? space.Map(address, size, protection, flags, host->descriptor(), offset)
                           : space.Map(address, size, protection, flags | MAP_ANONYMOUS);
  if (mapped == MAP_FAILED) return -errno;
  const std::span memory(static_cast<char*>(mapped), size);
  MappingsOf(thread).Forget(memory);
  if (auto on_disk = std::dynamic_pointer_cast<DiskFile>(file)) {
    const IoResult error = MappingsOf(thread).Attach(
        thread, memory, protection, type != MAP_PRIVATE, std::move(on_disk), offset);
    if (error < 0) return UnmapMemory(thread, memory.data(), size), error;
  }
  return reinterpret_cast<IoResult>(mapped);
}

IoResult UnmapMemory(Thread& thread, char* address, std::size_t size) {
  NoteChangeOfMappings(thread, address, size);
  if (munmap(address, size) != 0) return -errno;
  MappingsOf(thread).Forget({address, size});
  thread.layer.heap.ForgetWords(address, size);
  return 0;
}

void AddMemoryCalls(CallTable& table) {
  table.Add(SYS_mmap, MapMemory);
  table.Add(SYS_munmap, UnmapMemory);
  table.Add(SYS_mremap, RemapMemory);
  table.Add(SYS_mprotect, ProtectMemory);
  table.Add(SYS_msync, SyncMemory);
  table.Add(SYS_madvise, AdviseOnMemory);
  table.Add(SYS_mincore, FindResidentPages);
  table.AddReal({SYS_brk});
  // Hints.
  table.AddConstant({SYS_mlock, SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_mbind,
                     SYS_set_mempolicy},
                    0);
  table.AddConstant({SYS_get_mempolicy, SYS_move_pages, SYS_migrate_pages}, -ENOSYS);
}

}  // namespace detsim::internal::posix
