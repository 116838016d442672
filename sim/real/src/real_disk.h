#ifndef DETSIM_REAL_DISK_H_
#define DETSIM_REAL_DISK_H_

#include "system.h"

namespace detsim::internal {

// The files under one directory.
class RealDisk final : public DiskBackend {
 public:
  // Takes the directory's descriptor.
  explicit RealDisk(int root) : root_(root) {}
  RealDisk(const RealDisk&) = delete;
  RealDisk& operator=(const RealDisk&) = delete;
  ~RealDisk() override;

  IoResult Open(std::string_view path, int flags, const IoCall& /*call*/) override;
  IoResult Read(IoId file, std::uint64_t offset, std::span<char> buffer,
                const IoCall& /*call*/) override;
  IoResult Write(IoId file, std::uint64_t offset, std::string_view bytes,
                 const IoCall& /*call*/) override;
  IoResult Truncate(IoId file, std::uint64_t size, const IoCall& /*call*/) override;
  IoResult Sync(IoId file, const IoCall& /*call*/) override;
  IoResult Stat(IoId file, FileInfo& info, const IoCall& /*call*/) override;
  IoResult Lock(IoId file, int operation, const IoCall& /*call*/) override;
  IoResult StatPath(std::string_view path, FileInfo& info, const IoCall& /*call*/) override;
  IoResult List(std::string_view path, std::vector<std::string>& sorted_names,
                const IoCall& /*call*/) override;
  IoResult CreateDirectory(std::string_view path, const IoCall& /*call*/) override;
  IoResult Remove(std::string_view path, bool directory, const IoCall& /*call*/) override;
  IoResult Rename(std::string_view from, std::string_view to, const IoCall& /*call*/) override;
  void Close(IoId file) override { open_.Close(file); }

 private:
  const int root_;
  FdTable<> open_;
};

}  // namespace detsim::internal

#endif  // DETSIM_REAL_DISK_H_
