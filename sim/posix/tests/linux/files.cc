#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include <cstdio>
#include <filesystem>

#include "cases.h"

namespace linux_cases {
namespace {

CASE(FileAppend) {
  const int file = Create("a", "one", O_APPEND);
  OK(lseek(file, 0, SEEK_SET));
  EQ(Put(file, "two"), 3);
  EQ(lseek(file, 0, SEEK_CUR), 6);
  EQ(pwrite(file, "!", 1, 0), 1);  // Linux appends even this.
  TRUE(Contents(file) == "onetwo!");
  OK(fcntl(file, F_SETFL, 0));
  EQ(pwrite(file, "O", 1, 0), 1);
  TRUE(Contents(file) == "Onetwo!");
}

CASE(FileDuplicates) {
  const int file = Create("a", "abc", O_CLOEXEC);
  const int copy = dup(file);
  EQ(lseek(file, 1, SEEK_SET), 1);
  EQ(lseek(copy, 0, SEEK_CUR), 1);
  EQ(fcntl(copy, F_GETFD), 0);
  EQ(fcntl(file, F_DUPFD, 100), 100);
  OK(close(copy));
  FAILS(close(copy), EBADF);
  EQ(dup(file), copy);
}

CASE(FileVectors) {
  const int file = Create("a");
  char first[] = "ab", second[] = "cd";
  const iovec parts[] = {{first, 2}, {second, 2}};
  EQ(writev(file, parts, 2), 4);
  EQ(pwritev(file, parts, 2, 6), 4);
  TRUE(Contents(file) == std::string("abcd\0\0abcd", 10));
  EQ(preadv(file, parts, 2, 7), 3);
  EQ(lseek(file, 0, SEEK_CUR), 4);
  FAILS(pread(file, first, 1, -1), EINVAL);
}

CASE(FileVectorsWithFlags) {
  char text[] = "ab";
  const iovec part = {text, 2};
  EQ(pwritev2(Create("a"), &part, 1, 0, 0), 2);
}

// POSIX makes a read and its move of the shared position one act.
CASE(FileReadByTwoThreads) {
  const int file = Create("a", "ab");
  OK(lseek(file, 0, SEEK_SET));
  char mine = 0, theirs = 0;
  std::thread other([&] { EQ(read(file, &theirs, 1), 1); });
  EQ(read(file, &mine, 1), 1);
  other.join();
  TRUE(mine != theirs);
}

CASE(FileWrittenByTwoThreads) {
  const int file = Create("a");
  std::thread other([&] { Put(file, "aa"); });
  Put(file, "bb");
  other.join();
  TRUE(Contents(file) == "aabb" || Contents(file) == "bbaa");
}

CASE(FileUnlinkedWhileOpen) {
  const int file = Create("a", "x");
  OK(unlink("a"));
  EQ(Put(file, "y"), 1);
  OK(fsync(file));
  EQ(Info(file).st_nlink, 0);
  TRUE(Info(Create("a")).st_ino != Info(file).st_ino && Contents(file) == "xy");
}

CASE(FileResized) {
  const int file = Create("a", "abcd");
  OK(ftruncate(file, 1));
  OK(ftruncate(file, 2));
  TRUE(Contents(file) == std::string("a\0", 2));
  EQ(lseek(file, 0, SEEK_CUR), 4);
  OK(posix_fallocate(file, 0, 100));
  OK(fallocate(file, FALLOC_FL_KEEP_SIZE, 0, 200));
  EQ(Info(file).st_size, 100);
  FAILS(ftruncate(file, -1), EINVAL);
}

CASE(FileLargeAndSparse) {
  const int file = Create("a");
  OK(ftruncate(file, 8L << 30));
  EQ(Info(file).st_size, 8L << 30);
}

CASE(FileSeekToData) {
  const int file = Create("a", "abc");
  EQ(lseek(file, 0, SEEK_DATA), 0);
  EQ(lseek(file, 0, SEEK_HOLE), 3);
}

CASE(FileBytesLeft) {
  Create("a", "abc");
  int left = 0;
  OK(ioctl(open("a", O_RDONLY), FIONREAD, &left));
  EQ(left, 3);
}

CASE(FileCopied) {
  Create("a", "abc");
  std::error_code error;
  std::filesystem::copy_file("a", "b", error);
  OK(error.value());
  TRUE(Contents(open("b", O_RDONLY)) == "abc");
}

CASE(FileLocks) {
  const int first = Create("a");
  const int second = open("a", O_RDWR);
  OK(flock(first, LOCK_EX));
  FAILS(flock(second, LOCK_SH | LOCK_NB), EWOULDBLOCK);
  OK(close(first));
  OK(flock(second, LOCK_EX | LOCK_NB));
}

CASE(FileLockOnADirectory) {
  OK(flock(open(".", O_RDONLY), LOCK_EX));
  FAILS(flock(open(".", O_RDONLY), LOCK_EX | LOCK_NB), EWOULDBLOCK);
}

CASE(LimitCanBeLowered) {
  rlimit limit = {64, 64};
  OK(setrlimit(RLIMIT_NOFILE, &limit));
  OK(getrlimit(RLIMIT_NOFILE, &limit));
  EQ(limit.rlim_cur, 64);
}

CASE(FileWrittenFarOut) {
  const int file = Create("a");
  EQ(pwrite(file, "x", 1, 5L << 30), 1);
  char bytes[2] = {1, 1};
  EQ(pread(file, bytes, 2, (5L << 30) - 1), 2);
  TRUE(bytes[0] == 0 && bytes[1] == 'x' && Info(file).st_blocks < 10'000);
  FAILS(lseek(file, 6L << 30, SEEK_DATA), ENXIO);
}

CASE(FileWithAHolePunched) {
  const int file = Create("a", "abcd");
  OK(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1, 2));
  TRUE(Contents(file) == std::string("a\0\0d", 4));
  FAILS(fallocate(file, 0, 0, 0), EINVAL);
  FAILS(fallocate(open("a", O_RDONLY), 0, 0, 1), EBADF);
}

CASE(FileCallsOnTheWrongKind) {
  Create("a", "x");
  const auto [reader, writer] = Piped();
  char byte = 0;
  FAILS(pread(reader, &byte, 1, 0), ESPIPE);
  FAILS(pwrite(writer, &byte, 1, 0), ESPIPE);
  FAILS(pread(open(".", O_RDONLY), &byte, 1, 0), EISDIR);
  FAILS(pread(open("a", O_WRONLY), &byte, 1, 0), EBADF);
  FAILS(read(open("a", O_PATH), &byte, 1), EBADF);
  FAILS(ftruncate(open("a", O_RDONLY), 0), EINVAL);
  FAILS(fsync(reader), EINVAL);
  FAILS(lseek(open("a", O_RDONLY), -1, SEEK_SET), EINVAL);
  FAILS(lseek(open("a", O_RDONLY), 0, 77), EINVAL);
  FAILS(truncate(".", 0), EISDIR);
  FAILS(Put(open("/dev/full", O_WRONLY), "x"), ENOSPC);
  EQ(pwrite(open("/dev/null", O_WRONLY), "x", 1, 9), 1);
  TRUE(isatty(reader) == 0 && errno == ENOTTY);
}

CASE(FileDuplicatedOntoItself) {
  const int file = Create("a", "", O_CLOEXEC);
  EQ(dup2(file, file), file);
  EQ(fcntl(file, F_GETFD), FD_CLOEXEC);
  FAILS(dup3(file, file, 0), EINVAL);
  FAILS(dup2(file, -1), EBADF);
  FAILS(dup2(900, file), EBADF);
  FAILS(fcntl(file, F_DUPFD, -1), EINVAL);
  FAILS(fcntl(file, 9999), EINVAL);
  EQ(dup3(file, 200, O_CLOEXEC), 200);
  OK(close_range(150, 250, 0));
  FAILS(fcntl(200, F_GETFD), EBADF);
}

CASE(FileHints) {
  const int file = Create("a", "x");
  const std::uint64_t life = RWH_WRITE_LIFE_SHORT;
  OK(fcntl(file, F_SET_RW_HINT, &life));
  OK(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));
  EQ(posix_fadvise(900, 0, 0, POSIX_FADV_DONTNEED), EBADF);
  OK(sync_file_range(file, 0, 1, SYNC_FILE_RANGE_WRITE));
}

CASE(FileSent) {
  const int file = Create("a", "abcdef");
  const auto [near, far] = Paired();
  off_t offset = 1;
  EQ(sendfile(near, file, &offset, 3), 3);
  TRUE(offset == 4 && lseek(file, 0, SEEK_CUR) == 6);
  EQ(sendfile(near, file, nullptr, 3), 0);
  EQ(lseek(file, 4, SEEK_SET), 4);
  EQ(sendfile(near, file, nullptr, 100), 2);
  EQ(lseek(file, 0, SEEK_CUR), 6);
  char bytes[6] = {};
  EQ(recv(far, bytes, 5, MSG_WAITALL), 5);
  TRUE(std::string(bytes) == "bcdef");
  FAILS(sendfile(near, open("a", O_WRONLY), nullptr, 1), EBADF);
}

CASE(FileSentUntilTheSocketIsFull) {
  const int file = Create("a");
  OK(ftruncate(file, 64 << 20));
  const int near = Connected().near;
  OK(fcntl(near, F_SETFL, O_NONBLOCK));
  off_t offset = 0;
  long total = 0;
  for (long sent = 0; (sent = sendfile(near, file, &offset, 64 << 20)) > 0;) total += sent;
  TRUE(errno == EAGAIN && total > 0 && offset == total);
}

CASE(FileRangeCopied) {
  const int from = Create("a", "abcdef");
  const int to = Create("b", "12");
  off_t offset = 2;
  EQ(copy_file_range(from, &offset, to, nullptr, 100, 0), 4);
  TRUE(offset == 6 && Contents(to) == "12cdef" && lseek(to, 0, SEEK_CUR) == 6);
}

int LockBytes(int file, int command, int type, off_t start, off_t length) {
  struct flock lock = {static_cast<std::int16_t>(type), SEEK_SET, start, length};
  return fcntl(file, command, &lock);
}

CASE(FileRecordsLockedByDescriptions) {
  const int first = Create("a");
  const int second = open("a", O_RDWR);
  OK(LockBytes(first, F_OFD_SETLK, F_WRLCK, 0, 10));
  OK(LockBytes(first, F_OFD_SETLK, F_UNLCK, 4, 2));
  OK(LockBytes(second, F_OFD_SETLK, F_WRLCK, 4, 2));
  FAILS(LockBytes(second, F_OFD_SETLK, F_RDLCK, 5, 2), EAGAIN);
  struct flock asked = {F_RDLCK, SEEK_SET, 7, 0};
  OK(fcntl(second, F_OFD_GETLK, &asked));
  TRUE(asked.l_type == F_WRLCK && asked.l_start == 6 && asked.l_len == 4 && asked.l_pid == -1);
  const std::jthread waiter([&] { OK(LockBytes(second, F_OFD_SETLKW, F_WRLCK, 0, 0)); });
  Nap();
  OK(close(first));
}

// The trap of the process's own locks: to close any descriptor of the file ends them.
CASE(FileRecordsLockedByTheProcess) {
  const int first = Create("a");
  const int second = open("a", O_RDWR);
  OK(LockBytes(first, F_SETLK, F_WRLCK, 0, 0));
  OK(LockBytes(second, F_SETLK, F_WRLCK, 0, 0));
  FAILS(LockBytes(second, F_OFD_SETLK, F_WRLCK, 0, 0), EAGAIN);
  const int reader = open("a", O_RDONLY);
  FAILS(LockBytes(reader, F_SETLK, F_WRLCK, 0, 0), EBADF);
  OK(close(reader));
  OK(LockBytes(second, F_OFD_SETLK, F_WRLCK, 0, 0));
  FAILS(flock(first, 0), EINVAL);
}

CASE(LimitOnDescriptors) {
  const rlimit limit = {32, 32};
  OK(setrlimit(RLIMIT_NOFILE, &limit));
  int last = -1;
  for (int next = 0; (next = dup(STDIN_FILENO)) >= 0;) last = next;
  TRUE(errno == EMFILE && last == 31);
  FAILS(open("a", O_CREAT | O_WRONLY, 0644), EMFILE);
  FAILS(access("a", F_OK), ENOENT);
  OK(close_range(20, 31, 0));
  const rlimit upside_down = {33, 32};
  FAILS(setrlimit(RLIMIT_NOFILE, &upside_down), EINVAL);
}

CASE(LimitOnTheSizeOfFiles) {
  Handle(SIGXFSZ);
  const int file = Create("a");
  rlimit limit = {};
  OK(getrlimit(RLIMIT_FSIZE, &limit));
  const rlimit lower = {3, limit.rlim_max};
  OK(setrlimit(RLIMIT_FSIZE, &lower));
  const long first = Put(file, "abcd");
  const long second = Result(Put(file, "d"));
  OK(setrlimit(RLIMIT_FSIZE, &limit));
  TRUE(first == 3 && second == -EFBIG && caught == 1);
}

}  // namespace
}  // namespace linux_cases
