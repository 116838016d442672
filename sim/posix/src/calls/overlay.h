#ifndef DETSIM_POSIX_CALLS_OVERLAY_H_
#define DETSIM_POSIX_CALLS_OVERLAY_H_

#include <sys/stat.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/thread.h"

namespace detsim::internal::posix {

// A node's simulated disk, laid over the host's files. The host is only ever read: a file is copied
// to the disk before it is changed. Paths are absolute and normal. Nothing here takes a step.
class Overlay {
 public:
  struct Entry {
    unsigned char type;  // DT_REG and the like.
    ino_t number;
  };

  explicit Overlay(Thread& thread)
      : thread_(thread),
        disk_(thread.node.disk()),
        hidden_(thread.layer.hidden_host_paths[&thread.node]) {}

  // Moves `path` from a directory along `name`, through the disk's symbolic links, and through one
  // at the end if it `follows`. What it leads to need not exist.
  IoResult Walk(std::string& path, std::string name, bool follows) const;

  // Null if the disk has nothing there.
  InodePtr OnDisk(std::string_view path) const;
  // Empty if the host has nothing there, or the node has replaced or removed it.
  std::optional<struct stat> OnHost(const std::string& path) const;
  // Gives a real descriptor for reading such a file, or -1 and errno.
  int OpenOnHost(const std::string& path) const;

  // Brings the host's file or directory at `path`, and those above it, to the disk as they are.
  IoResult Adopt(const std::string& path, bool with_contents = true);
  void Hide(const std::string& path) { hidden_.insert(path); }

  std::map<std::string, Entry> List(const std::string& path) const;

 private:
  IoResult CopyFile(const std::string& path, bool with_contents);

  Thread& thread_;
  NodeDisk& disk_;
  std::set<std::string, std::less<>>& hidden_;
};

// Without ".", ".." and repeated or trailing slashes.
std::string NormalPath(std::string_view directory, std::string_view path);
std::string ParentOf(const std::string& path);

struct stat StatOf(const Inode& inode);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_OVERLAY_H_
