#include <linux/aio_abi.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstring>

#include "cases.h"

namespace linux_cases {
namespace {

constexpr std::size_t kPage = 4096;

char* Map(int file, std::size_t size, int flags = MAP_SHARED, off_t offset = 0) {
  return static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file, offset));
}

int CreatePages(const char* path, off_t pages) {
  const int file = Create(path);
  OK(ftruncate(file, pages * kPage));
  return file;
}

CASE(FileMappingSeesWrites) {
  const int file = Create("a", "abc");
  const auto* bytes = static_cast<char*>(mmap(nullptr, 3, PROT_READ, MAP_SHARED, file, 0));
  EQ(pwrite(file, "X", 1, 1), 1);
  EQ(bytes[1], 'X');
}

CASE(StoresReachTheFile) {
  const int file = Create("a", "abc");
  char* const bytes = Map(file, 3);
  bytes[0] = 'X';
  EQ(pwrite(file, "Y", 1, 1), 1);
  TRUE(Contents(file) == "XYc" && bytes[1] == 'Y' && bytes[3] == 0);
  OK(close(file));
  bytes[2] = 'Z';
  OK(munmap(bytes, 3));
  TRUE(Contents(open("a", O_RDONLY)) == "XYZ");
}

CASE(MappingsSeeEachOther) {
  const int file = CreatePages("a", 2);
  char* const whole = Map(file, 2 * kPage);
  const auto* const second =
      static_cast<char*>(mmap(nullptr, kPage, PROT_READ, MAP_SHARED, open("a", O_RDONLY), kPage));
  char* const own = Map(file, kPage, MAP_PRIVATE);
  whole[kPage] = 'x';
  own[0] = 'p';
  TRUE(second[0] == 'x' && whole[0] == 0 && Contents(file)[0] == 0);
  OK(madvise(whole, 2 * kPage, MADV_DONTNEED));
  EQ(whole[kPage], 'x');
}

CASE(MappingFollowsTheSize) {
  const int file = Create("a", "abc");
  char* bytes = Map(file, kPage);
  OK(ftruncate(file, 1));
  OK(ftruncate(file, 3 * kPage));
  EQ(bytes[1], 0);
  bytes = static_cast<char*>(mremap(bytes, kPage, 3 * kPage, MREMAP_MAYMOVE));
  OK(munmap(bytes + kPage, kPage));
  bytes[2 * kPage] = 'z';
  OK(msync(bytes + 2 * kPage, kPage, MS_SYNC));
  char byte = 0;
  EQ(pread(file, &byte, 1, 2 * kPage), 1);
  TRUE(byte == 'z' && bytes[0] == 'a');
}

CASE(MappingErrors) {
  const int file = CreatePages("a", 1);
  const int reader = open("a", O_RDONLY);
  const auto error = [](const void* mapped) { return mapped == MAP_FAILED ? errno : 0; };
  EQ(error(Map(reader, kPage)), EACCES);
  EQ(error(Map(open("a", O_WRONLY), kPage)), EACCES);
  EQ(error(Map(reader, kPage, MAP_PRIVATE)), 0);
  EQ(error(Map(file, 0)), EINVAL);
  EQ(error(Map(file, kPage, MAP_SHARED, 1)), EINVAL);
  EQ(error(Map(900, kPage)), EBADF);
  EQ(error(Map(open(".", O_RDONLY), kPage, MAP_PRIVATE)), ENODEV);
  EQ(error(Map(open("/dev/zero", O_RDWR), kPage)), 0);
  FAILS(mprotect(mmap(nullptr, kPage, PROT_READ, MAP_SHARED, reader, 0), kPage, PROT_WRITE),
        EACCES);
  FAILS(msync(Map(file, kPage) + 1, 1, MS_SYNC), EINVAL);
  FAILS(msync(Map(file, kPage), 1, MS_SYNC | MS_ASYNC), EINVAL);
}

CASE(MappingMadeWritableLater) {
  const int file = Create("a", "a");
  auto* const bytes = static_cast<char*>(mmap(nullptr, 1, PROT_READ, MAP_SHARED, file, 0));
  OK(mprotect(bytes, 1, PROT_READ | PROT_WRITE));
  bytes[0] = 'b';
  TRUE(Contents(file) == "b");
}

CASE(LargeBlockIsAllocated) {
  std::string bytes(1 << 20, 'x');
  bytes.resize(4 << 20);
  EQ(bytes[0], 'x');
}

CASE(RingMappedTwice) {
  const int file = memfd_create("ring", 0);
  OK(ftruncate(file, kPage));
  char* const ring = Map(-1, 2 * kPage, MAP_PRIVATE | MAP_ANONYMOUS);
  for (char* const half : {ring, ring + kPage}) {
    TRUE(mmap(half, kPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == half);
  }
  *static_cast<volatile char*>(ring + kPage) = 'x';
  EQ(*static_cast<volatile char*>(ring), 'x');
}

CASE(NamedSemaphore) {
  const std::string name = "/detsim-case-" + std::to_string(getpid());
  sem_t* const semaphore = sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 0);
  TRUE(semaphore != SEM_FAILED && sem_open(name.c_str(), 0) == semaphore);
  OK(sem_unlink(name.c_str()));
  const std::jthread poster([&] { sem_post(semaphore); });
  OK(sem_wait(semaphore));
}

struct Aio {
  Aio() { OK(syscall(SYS_io_setup, 8, &context)); }
  long Submit(iocb& block) const {
    iocb* blocks[] = {&block};
    return syscall(SYS_io_submit, context, 1, blocks);
  }
  io_event Next() const {
    io_event event = {};
    EQ(syscall(SYS_io_getevents, context, 1, 1, &event, nullptr), 1);
    return event;
  }

  aio_context_t context = 0;
};

iocb Request(int opcode, int file, const char* bytes = nullptr, std::size_t size = 0) {
  iocb block = {};
  block.aio_lio_opcode = opcode;
  block.aio_fildes = file;
  block.aio_buf = reinterpret_cast<std::uintptr_t>(bytes);
  block.aio_nbytes = size;
  return block;
}

CASE(AioWritesAndReads) {
  const Aio aio;
  const int file = Create("a", "..");
  const int counter = eventfd(0, 0);
  iocb block = Request(IOCB_CMD_PWRITE, file, "abc", 3);
  block.aio_data = 7;
  block.aio_offset = 1;
  block.aio_flags = IOCB_FLAG_RESFD;
  block.aio_resfd = counter;
  EQ(aio.Submit(block), 1);
  EQ(Count(counter), 1);
  const io_event event = aio.Next();
  TRUE(event.data == 7 && event.res == 3 && event.obj == reinterpret_cast<std::uintptr_t>(&block));
  char bytes[9] = {};
  block = Request(IOCB_CMD_PREAD, file, bytes, 8);
  EQ(aio.Submit(block), 1);
  TRUE(aio.Next().res == 4 && std::string(bytes) == ".abc");
  block = Request(IOCB_CMD_FDSYNC, file);
  EQ(aio.Submit(block), 1);
  EQ(aio.Next().res, 0);
}

CASE(AioErrors) {
  Aio aio;
  Create("a");
  FAILS(syscall(SYS_io_setup, 8, &aio.context), EINVAL);
  iocb block = Request(IOCB_CMD_PWRITE, open("a", O_RDONLY), "x", 1);
  FAILS(aio.Submit(block), EBADF);
  block.aio_lio_opcode = 99;
  FAILS(aio.Submit(block), EINVAL);
  io_event event = {};
  const timespec brief = {0, 1'000'000};
  EQ(syscall(SYS_io_getevents, aio.context, 1, 1, &event, &brief), 0);
  OK(syscall(SYS_io_destroy, aio.context));
  FAILS(syscall(SYS_io_destroy, aio.context), EINVAL);
}

}  // namespace
}  // namespace linux_cases
