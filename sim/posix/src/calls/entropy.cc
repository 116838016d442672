// Randomness comes from Env::Random, and so from the seed.

#include "calls/entropy.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

std::uint64_t Draw(Thread& thread) { return thread.node.env.Random("entropy"); }

IoResult GetRandom(Thread& thread, void* bytes, std::size_t size) {
  FillRandomly(thread, {static_cast<char*>(bytes), size});
  return static_cast<IoResult>(size);
}

// The C library's own takes its names from the real clock and the stack's address.
int CreateUnique(char* pattern, int suffix, absl::FunctionRef<int()> create) {
  constexpr std::string_view kBlanks = "XXXXXX";
  const std::string_view name(pattern);
  if (suffix < 0 || name.size() < kBlanks.size() + suffix ||
      !name.substr(0, name.size() - suffix).ends_with(kBlanks)) {
    errno = EINVAL;
    return -1;
  }
  for (;;) {
    for (char& letter :
         std::span(pattern + name.size() - suffix - kBlanks.size(), kBlanks.size())) {
      letter = static_cast<char>('a' + DETSIM_ENTER(mkstemp, Draw(thread)) % 26);
    }
    const int result = create();
    if (result >= 0 || errno != EEXIST) return result;
  }
}

}  // namespace

void FillRandomly(Thread& thread, std::span<char> bytes) {
  const std::uint64_t start = Draw(thread);
  for (std::size_t at = 0; at < bytes.size(); at += sizeof start) {
    const std::uint64_t word = Scramble(start + at);
    std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
  }
}

void AddEntropyCalls(CallTable& table) { table.Add(SYS_getrandom, GetRandom); }

extern "C" {

// Newer C libraries answer these from the vDSO, without a system call.
ssize_t getrandom(void* bytes, std::size_t size, unsigned flags) {
  if (current_thread == nullptr) return syscall(SYS_getrandom, bytes, size, flags);
  return DETSIM_ENTER(getrandom, GetRandom(thread, bytes, size));
}

void arc4random_buf(void* bytes, std::size_t size) noexcept {
  for (std::span left(static_cast<char*>(bytes), size); !left.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(getrandom(left.data(), left.size(), 0));
    if (count < 0) std::abort();
    left = left.subspan(count);
  }
}

std::uint32_t arc4random() noexcept {
  std::uint32_t number = 0;
  arc4random_buf(&number, sizeof number);
  return number;
}

std::uint32_t arc4random_uniform(std::uint32_t bound) noexcept {
  if (bound < 2) return 0;
  for (;;) {
    const std::uint32_t number = arc4random() & (UINT32_MAX >> std::countl_zero(bound - 1));
    if (number < bound) return number;
  }
}

int mkostemps(char* pattern, int suffix, int flags) {
  if (current_thread == nullptr) return DETSIM_REAL(mkostemps)(pattern, suffix, flags);
  return CreateUnique(pattern, suffix, [&] {
    return open(pattern, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  });
}
int mkstemps(char* pattern, int suffix) { return mkostemps(pattern, suffix, 0); }
int mkostemp(char* pattern, int flags) { return mkostemps(pattern, 0, flags); }
int mkostemp64(char* pattern, int flags) { return mkostemps(pattern, 0, flags); }
int mkstemp(char* pattern) { return mkostemps(pattern, 0, 0); }
int mkstemp64(char* pattern) { return mkostemps(pattern, 0, 0); }

char* mkdtemp(char* pattern) noexcept {
  if (current_thread == nullptr) return DETSIM_REAL(mkdtemp)(pattern);
  return CreateUnique(pattern, 0, [&] { return mkdir(pattern, S_IRWXU); }) == 0 ? pattern : nullptr;
}

}  // extern "C"

}  // namespace detsim::internal::posix
