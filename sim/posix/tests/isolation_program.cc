// What a program could learn of the host or of the harness. It writes all that it sees to a file,
// which puts that into the trace hash. With OWN_ALLOCATOR, it brings its own malloc and new.

#include <dirent.h>
#include <dlfcn.h>
#include <ifaddrs.h>
#include <malloc.h>
#include <net/if.h>
#include <sys/mman.h>
#include <unistd.h>
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

#ifdef OWN_ALLOCATOR
namespace {

std::mutex allocator_lock;  // A step, at which other threads and the harness go on.
alignas(16) std::array<char, std::size_t{64} << 20> pool;
std::size_t pool_used = 0;
bool has_started = false;

}  // namespace

extern "C" void* malloc(std::size_t size) noexcept {
  CHECK(!has_started || getppid() == 1);  // The harness would see its real parent.
  const std::lock_guard lock(allocator_lock);
  char* const block = &pool[pool_used + 16];
  std::memcpy(block - 16, &size, sizeof size);
  pool_used += 32 + size / 16 * 16;
  return block;
}
extern "C" void* calloc(std::size_t count, std::size_t size) noexcept {
  return malloc(count * size);
}
extern "C" std::size_t malloc_usable_size(void* block) noexcept {
  return block != nullptr ? static_cast<std::size_t*>(block)[-2] : 0;
}
extern "C" void* realloc(void* block, std::size_t size) noexcept {
  void* const moved = malloc(size);
  return block != nullptr ? std::memcpy(moved, block, std::min(size, malloc_usable_size(block)))
                          : moved;
}
extern "C" void free(void* block) noexcept {
  CHECK(block == nullptr || (block >= pool.data() && block < pool.data() + pool.size()));
}
void* operator new(std::size_t size) { return malloc(size); }
void operator delete(void* block) noexcept { free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { free(block); }
#endif

// From a library whose constructor looks at the machine.
std::string SeenByConstructor();

namespace {

std::string Contents(const char* path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

void Record(const void* bytes, std::size_t size) {
  std::ofstream("seen", std::ios::app)
      .write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
}

void Record(const std::string& text) { Record(text.data(), text.size()); }

void RecordMemory() {
  std::array<char, 16'384> left_on_stack;
  char* const block = static_cast<char*>(std::malloc(100));
  void* const mapping = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  asm volatile("" : : "r"(left_on_stack.data()), "r"(block) : "memory");
  Record(left_on_stack.data(), left_on_stack.size());
  Record(block, 100);
  Record((std::ostringstream() << static_cast<void*>(block) << mapping << &left_on_stack << &errno
                               << std::this_thread::get_id())
             .str());
  std::free(block);
}

void ShowMemory() {
  const auto work = [] {
    for (int round = 0; round < 3; ++round) {
      usleep(10);
      CHECK(getpid() > 0);
      RecordMemory();
    }
  };
  const std::jthread other(work);
  work();
}

void ShowMachine() {
  CHECK(SeenByConstructor().starts_with("4 processors at 1704067200"));
  Record(SeenByConstructor());
  for (const char* path :
       {"/proc/cpuinfo", "/proc/meminfo", "/proc/self/stat", "/proc/self/status", "/proc/uptime",
        "/proc/sys/kernel/random/boot_id", "/sys/class/net/eth0/address"}) {
    CHECK(!Contents(path).empty());
    Record(Contents(path));
  }
  const std::string uuid = Contents("/proc/sys/kernel/random/uuid");
  CHECK(uuid.size() == 37 && uuid != Contents("/proc/sys/kernel/random/uuid"));
  Record(uuid);
  CHECK(access("/proc/1/status", F_OK) != 0 && access("/sys/block", F_OK) != 0);
  int names = 0;
  for (DIR* const tasks = opendir("/proc/self/task"); readdir(tasks) != nullptr;) ++names;
  CHECK(names == 3);
  ifaddrs* interfaces = nullptr;
  CHECK(getifaddrs(&interfaces) == 0 && std::strcmp(interfaces->ifa_name, "lo") == 0);
  freeifaddrs(interfaces);
  CHECK(if_nametoindex("eth0") == 2 && if_nametoindex("eth1") == 0);
}

void ReadCycleCounter() {
  const std::uint64_t start = __rdtsc();
  sleep(1);
  unsigned processor = 1;
  const std::uint64_t end = __rdtscp(&processor);
  CHECK(processor == 0 && end - start > 999'000'000 && end - start < 1'100'000'000);
  Record(&end, sizeof end);
  std::atomic<bool> has_slept = false;
  const std::jthread other([&] { has_slept = usleep(20) == 0; });
  while (!has_slept) CHECK(__rdtsc() > end);
}

void UseLoader() {
  const std::jthread loading([] {
    CHECK(dlopen("libmissing.so.1", RTLD_NOW) == nullptr);
    std::free(std::realloc(std::malloc(1), 64));
    usleep(1);
    CHECK(dlerror() != nullptr && dlerror() == nullptr);
  });
  std::jthread([] { CHECK(dlerror() == nullptr); }).join();
}

void UseAllocator() {
  for (std::size_t size = 1; size < 3'000'000; size = size * 3 + 1) {
    void* const aligned = memalign(256, size);
    CHECK(reinterpret_cast<std::uintptr_t>(aligned) % 256 == 0 &&
          malloc_usable_size(aligned) >= size);
    std::free(std::memset(aligned, 1, size));
    std::free(std::memset(std::malloc(size), 1, size));
    char* const block = static_cast<char*>(std::calloc(size, 1));
    CHECK(std::string_view(block, size).find_first_not_of('\0') == std::string_view::npos);
    block[size - 1] = 'x';
    char* const grown = static_cast<char*>(std::realloc(block, 2 * size));
    CHECK(grown[size - 1] == 'x');
    std::free(grown);
  }
  const volatile std::size_t huge = SIZE_MAX / 2;
  CHECK(std::malloc(huge) == nullptr && errno == ENOMEM && std::calloc(huge, 4) == nullptr);
}

// It takes an address for an identity.
void ConfuseBlocks() {
  void* const first = std::malloc(24);
  const volatile auto address = reinterpret_cast<std::uintptr_t>(first);
  std::free(first);
  CHECK(reinterpret_cast<std::uintptr_t>(std::malloc(24)) != address);
}

// NOLINTBEGIN(bugprone-misplaced-pointer-arithmetic-in-alloc): on purpose.
void Overflow() {
  char* const volatile block = static_cast<char*>(std::malloc(10));
  block[10] = 0;
  std::free(block);
}

void FreeTheMiddle() {
  char* const volatile middle = static_cast<char*>(std::malloc(64)) + 16;
  std::free(middle);
}
// NOLINTEND(bugprone-misplaced-pointer-arithmetic-in-alloc)

}  // namespace

int main(int /*argc*/, char** argv) {
#ifdef OWN_ALLOCATOR
  has_started = true;
#endif
  const std::map<std::string, void (*)()> modes = {
      {"memory", ShowMemory}, {"machine", ShowMachine},      {"cycles", ReadCycleCounter},
      {"loader", UseLoader},  {"allocator", UseAllocator},   {"reuse", ConfuseBlocks},
      {"overflow", Overflow}, {"free-middle", FreeTheMiddle}};
  modes.at(argv[1])();
}
