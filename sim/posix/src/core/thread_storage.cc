#include "core/thread_storage.h"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <clocale>
#include <csetjmp>
#include <cstdint>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/address_space.h"
#include "core/arena.h"
#include "core/boundary.h"
#include "core/stack_switch.h"

// What pthread_cleanup_push is made of in C. The header hides them from C++.
extern "C" {
void __pthread_register_cancel(__pthread_unwind_buf_t* buffer);
void __pthread_unregister_cancel(__pthread_unwind_buf_t* buffer);
}

namespace detsim::internal::posix {
namespace {

struct Glibc {
  template <class T>
  static T* Private(const char* name) {
    return reinterpret_cast<T*>(NextDefinition(name, "GLIBC_PRIVATE"));
  }

  Glibc() {
    std::size_t alignment = 0;
    Private<void(std::size_t*, std::size_t*)>("_dl_get_tls_static_info")(&slot_bytes, &alignment);
    const auto aligned = [&](std::size_t size) {
      return (size + alignment - 1) & ~(alignment - 1);
    };
    descriptor_at = aligned(slot_bytes - descriptor_bytes);
    slot_bytes = aligned(descriptor_at + descriptor_bytes);
  }

  void (*allocate)(void*) = Private<void(void*)>("_dl_allocate_tls");
  void (*deallocate)(void*, bool) = Private<void(void*, bool)>("_dl_deallocate_tls");
  void (*call_destructors)() = Private<void()>("__call_tls_dtors");
  std::size_t descriptor_bytes = *Private<std::uint32_t>("_thread_db_sizeof_pthread");
  std::size_t thread_id_at = Private<std::uint32_t>("_thread_db_pthread_tid")[2];
  std::size_t descriptor_at = 0;  // The variables lie below it.
  std::size_t slot_bytes = 0;
};

const Glibc& TheGlibc() {
  static const Glibc glibc;
  return glibc;
}

char* slots_mapped_ahead = nullptr;

}  // namespace

void ThreadStorage::Prepare() {
  [[maybe_unused]] static const bool done = [] {
    pthread_t thread = {};
    return pthread_create(
               &thread, nullptr, [](void* nothing) { return nothing; }, nullptr) == 0 &&
           pthread_join(thread, nullptr) == 0;
  }();
  TheGlibc();
}

char* ThreadStorage::MapSlots() {
  Prepare();
  void* const mapping = mmap(
      AtAddress(kThreadStorageAddress), kMaxThreads * TheGlibc().slot_bytes, PROT_READ | PROT_WRITE,
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_FIXED_NOREPLACE, -1, 0);
  if (mapping == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(),
                            "the POSIX layer cannot map its threads' storage");
  }
  return static_cast<char*>(mapping);
}

void ThreadStorage::MapAhead() { slots_mapped_ahead = MapSlots(); }

ThreadStorage::ThreadStorage()
    : mapped_ahead_(std::exchange(slots_mapped_ahead, nullptr)),
      slots_(mapped_ahead_ != nullptr ? mapped_ahead_ : MapSlots()) {}

ThreadStorage::~ThreadStorage() {
  if (mapped_ahead_ == nullptr) munmap(slots_, kMaxThreads * TheGlibc().slot_bytes);
}

void* ThreadStorage::Take(int thread_id, void* creator) {
  const Glibc& glibc = TheGlibc();
  if (free_.empty()) {
    if (used_ == kMaxThreads) return nullptr;
    free_.push_back(slots_ + used_++ * glibc.slot_bytes + glibc.descriptor_at);
  }
  void* const pointer = free_.back();
  free_.pop_back();
  // The real thread's descriptor has the values of the whole process.
  std::memcpy(pointer, ThreadPointer(), glibc.descriptor_bytes);
  // The second word points to the table that this allocates.
  void*& table = static_cast<void**>(pointer)[1] = nullptr;
  const auto allocate = [&] { CallWithClearRegisters(glibc.allocate, pointer); };
  if (creator != nullptr) {
    RunAsProgram(creator, allocate);
  } else {
    mallocs_for_layer = true;
    allocate();
    mallocs_for_layer = false;
  }
  if (table == nullptr) return free_.push_back(pointer), nullptr;
  // The sixth word is the stack canary. The process's is random, and would be left on the stack.
  static_cast<std::uint64_t*>(pointer)[5] = 0x5ca1'ab1e'c0de'd100;
  // The ABI has the descriptor point to itself in its first and third words.
  static_cast<void**>(pointer)[0] = static_cast<void**>(pointer)[2] = pointer;
  std::memcpy(static_cast<char*>(pointer) + glibc.thread_id_at, &thread_id, sizeof thread_id);
  return pointer;
}

void ThreadStorage::Give(void* thread_pointer) {
  TheGlibc().deallocate(thread_pointer, /*dealloc_tcb=*/false);
  free_.push_back(thread_pointer);
}

std::span<const char> ThreadStorage::VariablesOf(const void* thread_pointer) {
  const std::size_t bytes = TheGlibc().descriptor_at;
  return {static_cast<const char*>(thread_pointer) - bytes, bytes};
}

// This sets up the tables behind isalpha and its like.
void ThreadStorage::BeginThread() { uselocale(LC_GLOBAL_LOCALE); }

void ThreadStorage::DestroyThreadLocals() { TheGlibc().call_destructors(); }

bool RunUnlessItExits(absl::FunctionRef<void()> body) {
  __pthread_unwind_buf_t buffer;
  if (__sigsetjmp_cancel(buffer.__cancel_jmp_buf, 0) != 0) {
    __pthread_unregister_cancel(&buffer);
    return false;
  }
  __pthread_register_cancel(&buffer);
  CallOnStack(nullptr, body);
  __pthread_unregister_cancel(&buffer);
  return true;
}

}  // namespace detsim::internal::posix
