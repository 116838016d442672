#include <dirent.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "cases.h"

namespace linux_cases {
namespace {

CASE(FileOpenErrors) {
  Create("a");
  OK(mkdir("d", 0755));
  FAILS(open("a", O_CREAT | O_EXCL | O_WRONLY, 0644), EEXIST);
  FAILS(open("none", O_RDONLY), ENOENT);
  FAILS(open("none/a", O_CREAT | O_WRONLY, 0644), ENOENT);
  FAILS(open("a", O_DIRECTORY), ENOTDIR);
  FAILS(open("d", O_WRONLY), EISDIR);
  FAILS(mkdir("a", 0755), EEXIST);
  FAILS(unlink("d"), EISDIR);
  FAILS(rmdir("a"), ENOTDIR);
  FAILS(Put(open("a", O_RDONLY), "x"), EBADF);
}

CASE(FileInTheMiddleOfAPath) {
  Create("a");
  FAILS(open("a/b", O_RDONLY), ENOTDIR);
  FAILS(access("a/b", F_OK), ENOTDIR);
}

CASE(FileWithoutAName) {
  const int file = open(".", O_TMPFILE | O_RDWR, 0600);
  EQ(Put(file, "x"), 1);
  EQ(Info(file).st_nlink, 0);
  TRUE(std::filesystem::is_empty("."));
  TRUE(std::tmpfile() != nullptr);
}

CASE(FileRename) {
  Create("a", "new");
  const int old = Create("b", "old");
  std::filesystem::create_directories("full/x");
  OK(mkdir("empty", 0755));
  OK(rename("a", "a"));
  OK(rename("a", "b"));
  TRUE(Contents(old) == "old" && Contents(open("b", O_RDONLY)) == "new");
  FAILS(rename("a", "c"), ENOENT);
  FAILS(rename("b", "empty"), EISDIR);
  FAILS(rename("empty", "b"), ENOTDIR);
  FAILS(rename("empty", "full"), ENOTEMPTY);
  FAILS(rename("full", "full/x/y"), EINVAL);
  OK(rename("full", "empty"));
  OK(access("empty/x", F_OK));
}

CASE(FileRenameWithoutReplacing) {
  Create("a");
  OK(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_NOREPLACE));
}

CASE(FileTimeMovesWithWrites) {
  const int file = Create("a");
  const auto before = std::filesystem::last_write_time("a");
  std::this_thread::sleep_for(30ms);
  Put(file, "x");
  TRUE(std::filesystem::last_write_time("a") > before);
}

CASE(FileTimeCanBeSet) {
  Create("a");
  const timespec times[] = {{1000, 0}, {1000, 0}};
  OK(utimensat(AT_FDCWD, "a", times, 0));
  EQ(Info("a").st_mtime, 1000);
  FAILS(utimensat(AT_FDCWD, "none", times, 0), ENOENT);
}

CASE(DirectoryListing) {
  Create("a");
  OK(mkdir("d", 0755));
  std::map<std::string, int> types;
  DIR* const list = opendir(".");
  while (const dirent* entry = readdir(list)) types[entry->d_name] = entry->d_type;
  TRUE(types.size() == 4 && types["a"] == DT_REG && types["d"] == DT_DIR);
  Create("b");
  rewinddir(list);
  int count = 0;
  while (readdir(list) != nullptr) ++count;
  EQ(count, 5);
}

CASE(DirectoryEntryNumbers) {
  Create("a");
  DIR* const list = opendir(".");
  while (const dirent* entry = readdir(list)) {
    if (entry->d_name[0] == 'a') EQ(entry->d_ino, Info("a").st_ino);
  }
}

CASE(DirectoryTimeMovesWithEntries) {
  const auto before = std::filesystem::last_write_time(".");
  std::this_thread::sleep_for(30ms);
  Create("a");
  TRUE(std::filesystem::last_write_time(".") > before);
}

CASE(PathsWithSlashesAndDots) {
  Create("a");
  OK(mkdir("d/", 0755));
  FAILS(open("a/", O_RDONLY), ENOTDIR);
  FAILS(open("a/.", O_RDONLY), ENOTDIR);
  FAILS(open("a/../a", O_RDONLY), ENOTDIR);
  FAILS(open("none/../a", O_RDONLY), ENOENT);
  FAILS(open("b/", O_CREAT | O_WRONLY, 0644), EISDIR);
  FAILS(open("", O_RDONLY), ENOENT);
  FAILS(unlink("a/"), ENOTDIR);
  FAILS(mkdir("a/b", 0755), ENOTDIR);
  FAILS(mkdir("none/b", 0755), ENOENT);
  FAILS(rmdir("d/."), EINVAL);
  FAILS(open(std::string(300, 'n').c_str(), O_RDONLY), ENAMETOOLONG);
  FAILS(open("/etc/passwd/x", O_RDONLY), ENOTDIR);
  OK(access("d/..//./a", F_OK));
  OK(rmdir("d/"));
}

CASE(HardLinks) {
  const int file = Create("a", "x");
  OK(mkdir("d", 0755));
  OK(link("a", "b"));
  FAILS(link("a", "b"), EEXIST);
  FAILS(link("none", "c"), ENOENT);
  FAILS(link("d", "c"), EPERM);
  TRUE(Info("b").st_ino == Info(file).st_ino && Info(file).st_nlink == 2);
  OK(rename("a", "b"));  // Does nothing.
  OK(unlink("a"));
  OK(close(file));
  TRUE(Info("b").st_nlink == 1 && Contents(open("b", O_RDONLY)) == "x");
}

CASE(SymbolicLinks) {
  OK(mkdir("d", 0755));
  OK(symlink("../a", "d/up"));
  OK(symlink("d", "e"));
  FAILS(symlink("x", "e"), EEXIST);
  FAILS(open("e/up", O_RDONLY), ENOENT);
  FAILS(open("e/up", O_CREAT | O_EXCL | O_WRONLY, 0644), EEXIST);
  Create("e/up", "through");
  TRUE(Contents(open("a", O_RDONLY)) == "through");
  FAILS(open("e/up", O_RDONLY | O_NOFOLLOW), ELOOP);
  struct stat info = {};
  OK(lstat("d/up", &info));
  TRUE(S_ISLNK(info.st_mode) && info.st_size == 4 && S_ISREG(Info("d/up").st_mode));
  char target[2];
  EQ(readlink("d/up", target, sizeof target), 2);
  FAILS(readlink("a", target, sizeof target), EINVAL);
  TRUE(std::filesystem::canonical("e/up") == std::filesystem::current_path() / "a");
  FAILS(rmdir("e"), ENOTDIR);
  OK(unlink("e"));
  OK(access("d", F_OK));
  OK(symlink("loop", "loop"));
  FAILS(open("loop", O_RDONLY), ELOOP);
}

CASE(UnnamedFileGetsAName) {
  const int file = open(".", O_TMPFILE | O_RDWR, 0600);
  Put(file, "x");
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  OK(linkat(AT_FDCWD, path.c_str(), AT_FDCWD, "a", AT_SYMLINK_FOLLOW));
  TRUE(Contents(open("a", O_RDONLY)) == "x");
}

CASE(NamesExchanged) {
  Create("a", "1");
  Create("b", "2");
  FAILS(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_NOREPLACE), EEXIST);
  FAILS(renameat2(AT_FDCWD, "a", AT_FDCWD, "c", RENAME_EXCHANGE), ENOENT);
  OK(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_EXCHANGE));
  TRUE(Contents(open("a", O_RDONLY)) == "2" && Contents(open("b", O_RDONLY)) == "1");
}

CASE(DirectoryIsFollowedWhenItMoves) {
  std::filesystem::create_directories("d/inner");
  const int inner = open("d/inner", O_RDONLY | O_DIRECTORY);
  OK(chdir("d"));
  OK(rename("../d", "../e"));
  TRUE(openat(inner, "a", O_CREAT | O_WRONLY, 0644) >= 0);
  OK(access("inner/a", F_OK));
  TRUE(std::filesystem::current_path().filename() == "e");
  OK(unlinkat(inner, "a", 0));
  OK(rmdir("inner"));
  FAILS(openat(inner, "a", O_CREAT | O_WRONLY, 0644), ENOENT);
  FAILS(openat(Create("f"), "a", O_RDONLY), ENOTDIR);
  FAILS(openat(900, "a", O_RDONLY), EBADF);
}

CASE(Permissions) {
  umask(027);
  EQ(umask(027), 027);
  const int file = open("a", O_CREAT | O_WRONLY, 0666);
  OK(mkdir("d", 0777));
  EQ(Info(file).st_mode, S_IFREG | 0640);
  EQ(Info("d").st_mode & ACCESSPERMS, 0750);
  FAILS(access("a", X_OK), EACCES);
  OK(fchmod(file, 0700));
  OK(access("a", X_OK));
  OK(chmod("a", 0604));
  EQ(Info(file).st_mode, S_IFREG | 0604);
  FAILS(chmod("none", 0600), ENOENT);
  FAILS(fchmod(900, 0600), EBADF);
  FAILS(access("a", 64), EINVAL);
}

CASE(FileTimesAreSetApart) {
  const int file = Create("a");
  const timespec both[] = {{1000, 1}, {2000, 2}};
  const timespec second[] = {{0, UTIME_OMIT}, {3000, 0}};
  const timespec bad[] = {{0, -1}, {0, 0}};
  OK(futimens(file, both));
  OK(futimens(file, second));
  FAILS(futimens(file, bad), EINVAL);
  TRUE(Info(file).st_atime == 1000 && Info(file).st_mtime == 3000 && Info(file).st_ctime > 3000);
  struct statx extended = {};
  OK(statx(AT_FDCWD, "a", 0, STATX_BASIC_STATS, &extended));
  TRUE(extended.stx_mtime.tv_sec == 3000 && extended.stx_ino == Info(file).st_ino);
  struct statvfs disk = {};
  FAILS(statvfs("none", &disk), ENOENT);
}

CASE(NamesThatEndInASlash) {
  Create("a");
  OK(mkdir("d/", 0755));
  OK(symlink("d", "l"));
  FAILS(mkdir("a/", 0755), EEXIST);
  FAILS(open("a/", O_CREAT | O_WRONLY, 0644), EISDIR);
  FAILS(mkfifo("new/", 0644), ENOENT);
  FAILS(symlink("a", "new/"), ENOENT);
  FAILS(link("a", "new/"), ENOENT);
  FAILS(rename("a", "new/"), ENOTDIR);
  FAILS(rename("d/.", "new"), EBUSY);
  FAILS(unlink("a/"), ENOTDIR);
  FAILS(rmdir("l/"), ENOTDIR);
  OK(rename("d/", "new/"));
  OK(rmdir("new/"));
}

CASE(DescriptorThatOnlyNamesAFile) {
  Create("a");
  const int directory = open(".", O_PATH);
  const int file = openat(directory, "a", O_PATH);
  EQ(Info(file).st_size, 0);
  EQ(fcntl(file, F_GETFL), O_PATH);
  FAILS(fsync(directory), EBADF);
  FAILS(ftruncate(file, 0), EBADF);
  FAILS(lseek(file, 0, SEEK_SET), EBADF);
  FAILS(flock(file, LOCK_SH), EBADF);
  FAILS(fcntl(file, F_SETFL, O_APPEND), EBADF);
}

}  // namespace
}  // namespace linux_cases
